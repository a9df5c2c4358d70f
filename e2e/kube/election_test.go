//go:build linux

package kube

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// startStandby starts a second controller with a state and a proxy of its own, and returns once it stands by.
func (r *rig) startStandby() (*testbin.Process, *proxy) {
	r.Helper()
	own := r.newProxy()
	r.set("--kubeconfig", own.kubeconfig)
	r.set("--state-dir", filepath.Join(r.dir, "standby"))
	p := r.start("run")
	p.WaitLine("stands by")
	return p, own
}

// twoControllers cuts the active one off from the API server, but not from the head.
func twoControllers(r *rig) {
	r.addNode("a")
	r.addNode("b")
	first := r.start("run")
	first.WaitLine(withReason("subscribed"))
	second, secondProxy := r.startStandby()
	job, node := r.startJob()
	first.WaitLine(withState("running"))
	r.equal("the standby's writes", secondProxy.writes(), []string(nil))
	r.wantNoLine(second, withEvent("action"))

	actions := len(first.Lines(withEvent("action")))
	release := r.proxy.hold(func(*http.Request) bool { return true })
	second.WaitLine(withReason("subscribed"))
	r.equal("times that the first gave up before the second began", len(first.Lines(withEvent("alert"), "not renewed")), 1)
	second.WaitLine(withReason("adopted"), node)
	release()
	first.WaitLine(withReason("standby"))
	summaries := first.Lines(withEvent("summary"))
	later, _ := r.startJob()
	r.windDown(2, job, later)
	r.equal("the first's summaries as a standby", first.Lines(withEvent("summary")), summaries)
	r.equal("the first's actions since", first.Lines(withEvent("action"))[actions:], []string(nil))
	r.equal("the first's creates", len(r.proxy.seen("POST", "/pods")), 1)

	// One that stops hands over.
	second.Signal(syscall.SIGTERM)
	first.WaitLines(2, withReason("subscribed"))
	last, _ := r.startJob()
	r.windDown(3, last)
}

// frozenController wakes one that believes that it has an idle node, while the other has new demand.
func frozenController(r *rig) {
	r.addNode("a")
	r.addNode("b")
	r.set("--idle-timeout", "10s")
	first := r.start("run")
	job, _ := r.startJob()
	first.WaitLine(withState("running"))
	r.set("--idle-timeout", "1h")
	r.set("--max-nodes", "1")
	second, _ := r.startStandby()
	r.finish(job)
	first.WaitLine(withEvent("activity"), withReason("no-job"))
	first.Signal(syscall.SIGSTOP)

	second.WaitLine(withState("running"))
	actions, writes := len(first.Lines(withEvent("action"))), len(r.proxy.writes())
	first.Signal(syscall.SIGCONT)
	first.WaitLine(withEvent("alert"), withReason("mesos-disconnected"))
	first.WaitLine(withReason("standby"))
	letWork(second, 2*time.Second)
	r.equal("the first's actions since", first.Lines(withEvent("action"))[actions:], []string(nil))
	r.equal("the first's writes since", r.proxy.writes()[writes:], []string(nil))
	r.equal("nodes in service", len(r.head.Snapshot().ReadyNodes()), 1)
}

// nothingAtRest has a job that runs, and another that no node is left for.
func nothingAtRest(r *rig) {
	r.addNode("a")
	p := r.start("run")
	r.startJob()
	p.WaitLine(withState("running"))
	r.submit()
	var asked []string
	// A new connection asks for everything again, so only a spell without one is rest.
	for range 3 {
		breaks := disconnections(p)
		p.WaitLines(1+breaks, withReason("subscribed"))
		before := len(r.proxy.seen())
		letWork(p, 12*time.Second)
		if asked = r.proxy.seen()[before:]; disconnections(p) == breaks {
			break
		}
	}
	if len(asked) == 0 {
		r.Error("the Lease was not renewed")
	}
	r.equal("other requests", slices.DeleteFunc(asked, func(request string) bool { return strings.HasSuffix(request, "/leases/"+instance) }), []string(nil))
}
