//go:build linux

package kube

import (
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// wantedBack has the owner patch a node that runs a job.
func wantedBack(patch string) func(*rig) {
	return func(r *rig) {
		r.addNode("a")
		r.set("--idle-timeout", "1h")
		p := r.start("run")
		job, node := r.startJob()
		r.patch(nodesPath+"/"+node, patch)
		p.WaitLine(withState("draining"), withReason("maintenance"))
		r.await("the head to drain the node", func() bool { return len(r.head.Snapshot().ReadyNodes()) == 0 })

		// Demand must not bring it back into use.
		waiting := r.submit()
		letWork(p, 2*time.Second)
		r.wantUndisturbed(podFor(node))
		r.windDown(1, job)
		letWork(p, time.Second)
		r.equal("the waiting job", r.head.Snapshot().Job(waiting).State, head.Queued)

		r.patch(nodesPath+"/"+node, `{"spec": {"taints": null, "unschedulable": false}}`)
		r.awaitRunning(waiting)
	}
}

func drainWaitsForJob(r *rig) {
	r.set("--idle-timeout", "1h")
	p := r.start("run")
	job, node := r.startJob()
	r.Cleanup(func() { r.patch(nodesPath+"/"+node, `{"spec": {"unschedulable": false}}`) })
	drain := testbin.StartCommand(r, testbin.Program(r, "kubectl", "drain", node, "--ignore-daemonsets"))
	drain.WaitLine("error when evicting", podFor(node), "disruption budget")
	p.WaitLine(withState("draining"), withReason("maintenance"))
	r.wantUndisturbed(podFor(node))
	r.windDown(1, job)
	r.wantExit(drain, 0, "drained")
}

func deadKubeletCostsNoJob(r *rig) {
	r.set("--heartbeat-timeout", "2s")
	p := r.start("run")
	job, node := r.startJob()
	r.cluster.StopKubelet(r, node)
	p.WaitLine(withReason("task-unreachable"))
	r.await("the taint that evicts", func() bool { return r.hasTaint(node, corev1.TaintEffectNoExecute) })
	letWork(p, 3*time.Second)
	r.wantUndisturbed(podFor(node))
	for _, toleration := range r.pod(podFor(node)).Spec.Tolerations {
		r.equal("seconds for which it tolerates "+toleration.Key, toleration.TolerationSeconds, (*int64)(nil))
	}

	r.cluster.StartKubelet(r, node)
	r.await("the node to be ready", func() bool {
		return !r.hasTaint(node, corev1.TaintEffectNoExecute) && !r.hasTaint(node, corev1.TaintEffectNoSchedule)
	})
	r.await("the pod to answer with the node's name", func() bool {
		said, _ := r.cluster.TryKubectl("exec", "--namespace", r.namespace, podFor(node), "--", "hostname")
		return said == node
	})
	r.wantNoLine(p, withState("draining"))
	r.windDown(1, job)
}

func (r *rig) hasTaint(node string, effect corev1.TaintEffect) bool {
	r.Helper()
	taints := decode[corev1.Node](r, r.ask(http.MethodGet, nodesPath+"/"+node, "")).Spec.Taints
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return taint.Effect == effect })
}

func preemption(r *rig, node string) {
	r.create(classesPath, `{metadata: {name: $NS}, value: 1000}`)
	r.await("admission to know the class", func() bool {
		_, err := r.try(http.MethodPost, podsPath, ownersPod("urgent", "priorityClassName: $NS, nodeSelector: {kubernetes.io/hostname: "+node+"}"))
		return err == nil
	})
	r.await("the owner's pod to get the node", func() bool { return r.pod("urgent").Spec.NodeName == node })
}

func nodeDeletion(r *rig, node string) {
	r.remove(nodesPath + "/" + node)
	r.head.StopServices(node)
}

// awaitMove waits for the job to run on the other node, and for the head to be rid of the first.
func (r *rig) awaitMove(job int, node, other string) {
	r.Helper()
	r.await("the job to run on the other node", func() bool {
		status := r.head.Snapshot().Job(job)
		return status.State == lab.JobRunning && strings.EqualFold(status.Nodes[0], other)
	})
	r.await("the head to lose the entry", func() bool {
		_, listed := r.head.Snapshot().Entry(node)
		return !listed
	})
}

// replacedAfter takes a node away from under its job.
func replacedAfter(loss func(r *rig, node string)) func(*rig) {
	return func(r *rig) {
		r.addNode("a")
		other := r.addNode("b")
		r.set("--heartbeat-timeout", "2s")
		p := r.start("run")
		job, node := r.startJob()
		p.WaitLine(withState("running"))
		loss(r, node)
		r.awaitMove(job, node, other)
		r.head.Finish(job)
		r.windDown(2)
	}
}

// deadMachineIsReplaced has a pod that cannot end until its machine is back.
func deadMachineIsReplaced(r *rig) {
	r.addNode("a")
	other := r.addNode("b")
	r.set("--heartbeat-timeout", "2s")
	r.set("--quarantine-time", "1s")
	p := r.start("run")
	job, node := r.startJob()
	p.WaitLine(withState("running"))
	setReady := func(status string) {
		r.patch(nodesPath+"/"+node+"/status", `{"status": {"conditions": [{"type": "Ready", "status": "`+status+`"}]}}`)
	}
	setReady("Unknown")
	r.head.StopServices(node)
	r.awaitMove(job, node, other)
	r.await("its pod to be deleted", func() bool { return r.pod(podFor(node)).DeletionTimestamp != nil })

	setReady("True")
	r.remove(podsPath + "/" + podFor(node) + atOnce) // As the returning kubelet does.
	later, again := r.startJob()
	r.equal("the later job's node", again, node)
	r.head.Finish(job)
	r.windDown(3, later)
}

// forceDeletedIsReplaced has only one node, which must be borrowed again.
func forceDeletedIsReplaced(r *rig) {
	r.addNode("a")
	p := r.start("run")
	job, node := r.startJob()
	p.WaitLine(withState("running"))
	r.remove(podsPath + "/" + podFor(node) + atOnce)
	p.WaitLine(withState("closed"))
	p.WaitLines(2, withState("running"))
	r.awaitRunning(job)
	r.head.Finish(job)
	r.windDown(2)
	r.wantNoLine(p, withReason("quarantined"))
}
