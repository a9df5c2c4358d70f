//go:build linux

package kube

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// Run each benchmark once: -benchtime 1x.

// submitAndAwaitPoll returns when the controller first asked for the demand with the job in the queue.
func (r *rig) submitAndAwaitPoll(job lab.Job) (id int, polled time.Time) {
	r.Helper()
	polls := r.head.Snapshot().HeadRequests[head.GrowDecision]
	id = r.head.Submit(job)
	_, err := r.head.WaitFor(r.Context(), func(s lab.Snapshot) bool { return s.HeadRequests[head.GrowDecision] > polls })
	r.must(err)
	return id, time.Now()
}

// BenchmarkDemandToPod is from the poll that finds a job until a watch shows its pod.
func BenchmarkDemandToPod(b *testing.B) {
	testkube.Benchmark(b, madeUpNodes, func(c *testkube.Cluster) {
		r := newRig(b, c)
		r.addNode("a")
		r.set("--poll-interval", "1s")
		r.start("run").WaitLine(withReason("subscribed"))
		const rounds = 7
		var waits []float64
		for round := 1; round <= rounds; round++ {
			job, polled := r.submitAndAwaitPoll(lab.Job{Nodes: 1})
			r.awaitRunning(job)
			waits = append(waits, r.pods.newest().Sub(polled).Seconds())
			r.windDown(round, job)
		}
		slices.Sort(waits)
		b.ReportMetric(waits[rounds/2], "s-median")
		b.ReportMetric(waits[rounds-1], "s-slowest")
	})
}

// BenchmarkThousandPods is from the poll until a watch has shown every pod. Then plain loops make the same pods.
func BenchmarkThousandPods(b *testing.B) {
	const count = 1000
	testkube.Benchmark(b, madeUpNodes, func(c *testkube.Cluster) {
		r := newRig(b, c)
		r.pods.standDown()
		for i := range count {
			r.addNode(fmt.Sprint(i))
		}
		r.bypassProxy()
		r.set("--poll-interval", "1s")
		p := r.start("run")
		p.WaitLine(withReason("subscribed"))
		secondsSince := func(began time.Time, podsMade int) float64 {
			r.await("the pods", func() bool { return r.pods.made() == podsMade })
			return r.pods.newest().Sub(began).Seconds()
		}
		_, polled := r.submitAndAwaitPoll(lab.Job{Nodes: count})
		ours := secondsSince(polled, count)
		p.Kill()

		pods := r.ourPods()
		plain := func(workers, podsMade int) float64 {
			r.remove(podsPath + atOnce)
			began := time.Now()
			r.createPlainly(pods, workers)
			return secondsSince(began, podsMade)
		}
		loop, loops := plain(1, 2*count), plain(16, 3*count)
		b.ReportMetric(ours, "s-hpcpool")
		b.ReportMetric(loop, "s-plain-loop")
		b.ReportMetric(loops, "s-16-plain-loops")
		b.ReportMetric(ours/loop, "times-plain-loop")
	})
}

// createPlainly asks as client-go's generated client does, with no limit on its rate.
func (r *rig) createPlainly(pods []corev1.Pod, workers int) {
	r.Helper()
	client, err := rest.RESTClientFor(&rest.Config{
		Host: testkube.Server, APIPath: "/api", BearerToken: r.token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAFile: testkube.CertFile},
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, ContentType: runtime.ContentTypeProtobuf, NegotiatedSerializer: r.codecs().WithoutConversion()},
	})
	r.must(err)
	var loops sync.WaitGroup
	for share := range slices.Chunk(pods, (len(pods)+workers-1)/workers) {
		loops.Go(func() {
			for _, old := range share {
				pod := &corev1.Pod{Spec: old.Spec, ObjectMeta: metav1.ObjectMeta{Name: old.Name, Labels: old.Labels, Annotations: old.Annotations, OwnerReferences: old.OwnerReferences}}
				pod.Spec.NodeName = ""
				if err := client.Verb(http.MethodPost).Namespace(r.namespace).Resource("pods").Body(pod).Do(r.Context()).Error(); err != nil {
					r.Error(err)
					return
				}
			}
		})
	}
	loops.Wait()
}
