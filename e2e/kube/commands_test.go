//go:build linux

package kube

import (
	"slices"
	"time"
)

func doctorFinds(r *rig) {
	const checkFailed = 4
	r.addNode("a")
	r.addNode("b", taintPatch("database"))
	r.wantExit(r.start("doctor"), 0, "kube-api", "kube-rights", "kube-admission", "kube-nodes", "tainted")

	r.enforce("restricted")
	r.wantExit(r.start("doctor"), checkFailed, "violates PodSecurity", "pod-security.kubernetes.io/enforce")
	r.enforce("privileged")

	r.limitPods("0")
	r.wantExit(r.start("doctor"), checkFailed, "exceeded quota")
	r.remove(quotaPath + "/few")

	r.grant("create, get")
	r.wantExit(r.start("doctor"), checkFailed, "delete pods")
	r.equal("pods that doctor made", r.pods.made(), 0)
	r.equal("guards that doctor made", r.guards(), []string(nil))
}

func dryRunWritesNothing(r *rig) {
	node := r.addNode("a")
	p := r.start("run", "--dry-run")
	r.submit()
	p.WaitLine(withReason("dry-run"), node)
	letWork(p, 2*time.Second)
	r.equal("writes", r.proxy.writes(), []string(nil))
}

func teardownLeavesNothing(r *rig) {
	r.addNode("a")
	r.addNode("b")
	r.set("--min-nodes", "2")
	p := r.start("run")
	p.WaitLines(2, withState("running"))
	job, node := r.startJob()
	p.Kill()
	r.equal("the guards that exist", r.guards(), []string{budgetPath, leasePath, ownerPath})

	p = r.start("teardown")
	p.WaitLine("nodes left: 1", "wait for jobs")
	r.wantUndisturbed(podFor(node))
	r.finish(job)
	r.wantExit(p, 0, "Everything is given back")
	r.equal("pods and entries left", []int{len(r.ourPods()), len(r.head.Snapshot().Entries)}, []int{0, 0})
	r.equal("the guards left", r.guards(), []string(nil))
}

// guards returns what a controller has made beside pods.
func (r *rig) guards() []string {
	r.Helper()
	return slices.DeleteFunc([]string{budgetPath, leasePath, ownerPath}, func(path string) bool { return !r.exists(path) })
}
