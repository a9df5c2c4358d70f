//go:build linux

package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// lostReply has a quota of one pod, at which a repeated create is refused although the pod exists.
func lostReply(r *rig) {
	r.addNode("a")
	r.addNode("b")
	r.limitPods("1")
	r.proxy.onNextCreate(func(_ http.ResponseWriter, request *http.Request) {
		r.proxy.forward.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	})
	p := r.start("run")
	job, _ := r.startJob()
	r.windDown(1, job)
	r.wantNoLine(p, withReason("launch-lost"))
	r.wantAlerts(p, 0)
}

// lateCreate delivers a create long after the controller has given it up.
func lateCreate(r *rig) {
	r.addNode("a")
	delayed := make(chan *http.Request, 1)
	r.proxy.onNextCreate(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A part of it would make no pod, and so fail the test.
		copied := request.Clone(context.WithoutCancel(request.Context()))
		copied.Body = io.NopCloser(bytes.NewReader(body))
		delayed <- copied
		panic(http.ErrAbortHandler)
	})
	p := r.start("run")
	job, _ := r.startJob()
	r.windDown(1, job)
	p.WaitLines(2, withState("closed"))

	reply := httptest.NewRecorder()
	r.proxy.forward.ServeHTTP(reply, <-delayed)
	r.equal("the late create's status", reply.Code, http.StatusCreated)
	p.WaitLines(3, withState("closed"))
	r.windDown(2)
}

// restartKeepsPod kills the controller before it has the reply to its create, and again under the job.
func restartKeepsPod(r *rig) {
	r.addNode("a")
	r.addNode("b")
	r.proxy.onNextCreate(func(_ http.ResponseWriter, request *http.Request) {
		r.proxy.forward.ServeHTTP(httptest.NewRecorder(), request)
		<-request.Context().Done()
	})
	p, job := r.start("run"), r.submit()
	r.await("the pod", func() bool { return r.pods.made() == 1 })
	p.Kill()

	p = r.start("run")
	r.awaitRunning(job)
	p.Kill()

	p = r.start("run")
	p.WaitLine(withReason("subscribed"))
	letWork(p, 2*time.Second)
	r.windDown(1, job)
	r.wantNoLine(p, "stands by")
}

func lostStateAdopts(r *rig) {
	r.addNode("a")
	r.addNode("b")
	p := r.start("run")
	job, node := r.startJob()
	p.Kill()

	r.set("--state-dir", filepath.Join(r.dir, "empty"))
	p = r.start("run")
	p.WaitLine(withReason("adopted"), node)
	letWork(p, 2*time.Second)
	r.windDown(1, job)
}

// expiredWatch changes a borrowed node and a free one while the controller cannot see it.
func expiredWatch(r *rig) {
	r.addNode("a")
	taken, free := r.addNode("b"), r.addNode("c")
	p := r.start("run")
	first, node := r.startJob()
	// A watch that ends within a second is not resumed at all.
	letWork(p, time.Second)

	release := r.proxy.hold(isWatch)
	r.proxy.expireWatches()
	r.await("both watches to be resumed", func() bool { return len(r.proxy.seen("WATCH")) >= 4 })
	r.create(podsPath, ownersPod("unseen", "nodeName: "+taken))
	r.patch(nodesPath+"/"+node, `{"spec": {"unschedulable": true}}`)
	release()

	p.WaitLine(withState("draining"), withReason("maintenance"))
	r.equal("lists of nodes", len(r.proxy.seen("GET "+nodesPath)), 2)
	second, node := r.startJob()
	r.equal("the second job's node", node, free)
	r.windDown(2, first, second)
}

func apiServerDown(r *rig) {
	r.bypassProxy()
	r.set("--heartbeat-timeout", "2s")
	p := r.start("run")
	job, _ := r.startJob()
	p.WaitLine(withState("running"))

	r.cluster.StopAPIServer(r)
	p.WaitLine(withEvent("alert"), withReason("mesos-disconnected"))
	letWork(p, 3*time.Second)
	r.equal("the job", r.head.Snapshot().Job(job).State, lab.JobRunning)
	r.cluster.StartAPIServer(r)
	p.WaitLine(withEvent("cleared"), withReason("mesos-disconnected"))
	r.wantNoLine(p, withState("draining"))
	r.windDown(1, job)
}
