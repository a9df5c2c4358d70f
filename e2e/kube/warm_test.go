//go:build linux

package kube

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// giveWayLimit is "within seconds", on a busy machine. It is for the decision: how long the rest takes is up to the servers.
const giveWayLimit = 15 * time.Second

// warmNode has a node idle for three idle timeouts, beside one that is free.
func (r *rig) warmNode() (p *testbin.Process, warm, free string) {
	r.Helper()
	r.addNode("a")
	free = r.addNode("b")
	r.set("--keep-warm", "1h")
	p = r.start("run")
	job, warm := r.startJob()
	p.WaitLine(withReason("busy"))
	r.finish(job)
	p.WaitLine(withReason("no-job"))
	r.wantWarm(p, warm)
	return p, warm, free
}

func (r *rig) wantWarm(p *testbin.Process, node string) {
	r.Helper()
	letWork(p, 3*time.Second)
	r.wantNoLine(p, withState("draining"))
	r.wantUndisturbed(podFor(node))
}

// podOnNode asks for cores, since the scheduler is slow to retry a pod that only our anti-affinity kept out.
func podOnNode(name, node string, cores int) string {
	return ownersPod(name, fmt.Sprintf("nodeSelector: {kubernetes.io/hostname: %s}, initContainers: [{name: load, image: none, resources: {requests: {cpu: %d}}}]", node, cores))
}

// warmNodeGivesWay keeps its headroom throughout, so only the waiting pod can be why it goes.
func warmNodeGivesWay(r *rig) {
	p, warm, _ := r.warmNode()
	r.create(podsPath, podOnNode("too-large", warm, 64))
	r.create(podsPath, podOnNode("elsewhere", "none", 1))
	for _, name := range []string{"too-large", "elsewhere"} {
		r.await("the scheduler to refuse "+name, func() bool { return hasCondition(new(r.pod(name)), corev1.PodScheduled, corev1.ConditionFalse) })
	}
	r.wantWarm(p, warm)

	asked := time.Now()
	r.create(podsPath, podOnNode("work", warm, 1))
	p.WaitLine(withState("draining"), withReason("idle"))
	if took := time.Since(asked); took > giveWayLimit {
		r.Errorf("the drain began after %s, which is over %s", took, giveWayLimit)
	}
	r.await("the owner's pod to get the node", func() bool { return r.pod("work").Spec.NodeName == warm })
	r.windDown(1)
}

func warmNodeFollowsHeadroom(r *rig) {
	p, warm, free := r.warmNode()
	job, node := r.startJob()
	r.equal("the next job's node", node, warm)
	r.finish(job)
	r.wantWarm(p, warm)

	r.create(podsPath, podOnNode("work", free, 1))
	p.WaitLine(withState("draining"), withReason("idle"))
	r.windDown(1)
}
