//go:build linux

package scale

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// BenchmarkGrowAndHold times one job on all the machines but one from submit to start, watches the controller
// hold them, and kills and restarts it. With the most nodes, the head takes 50 ms for each request.
func BenchmarkGrowAndHold(b *testing.B) {
	for _, nodes := range []int{2000, 10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			r := start(b, nodes)
			if nodes == 100_000 {
				r.SlowHead(50 * time.Millisecond)
			}
			labCPU := r.cpuSecondsOf(os.Getpid())
			_, wait := r.startJob(nodes - 1)
			b.ReportMetric(wait.Seconds(), "s-to-start")
			b.ReportMetric(r.cpuSeconds(), "cpu-s-to-start")
			b.ReportMetric(r.cpuSecondsOf(os.Getpid())-labCPU, "lab-cpu-s")

			r.hold()
			r.restart()
			if seen := r.Snapshot(); seen.Launches != nodes || seen.Kills != 0 {
				b.Errorf("%d launches and %d kills", seen.Launches, seen.Kills)
			}
		})
	}
}

func (r *rig) hold() {
	const settling, holding = 30 * time.Second, time.Minute
	time.Sleep(settling)
	requests, cpu := total(r.Snapshot().HeadRequests), r.cpuSeconds()
	r.TimeReads()
	time.Sleep(holding)
	r.b.ReportMetric(100*(r.cpuSeconds()-cpu)/holding.Seconds(), "%core-holding")
	r.b.ReportMetric(r.LongestUnread().Seconds(), "s-longest-unread")
	r.b.ReportMetric((total(r.Snapshot().HeadRequests)-requests)/holding.Seconds(), "head-requests/s")
	r.b.ReportMetric(r.megabytes("VmRSS"), "MB-holding")
	r.b.ReportMetric(r.megabytes("VmHWM"), "MB-peak")
}

// restart times from a new process's start until its first plan reaches Mesos, and until it borrows the last machine, for a job that came meanwhile.
func (r *rig) restart() {
	r.kill()
	r.Submit(lab.Job{Nodes: 1})
	questions, launches, began := r.MesosCalls("RECONCILE"), r.MesosCalls("ACCEPT"), time.Now()
	r.run()
	r.poll(20*time.Millisecond, func() bool { return r.MesosCalls("RECONCILE") > questions })
	r.b.ReportMetric(time.Since(began).Seconds(), "s-to-decide")
	r.poll(20*time.Millisecond, func() bool { return r.MesosCalls("ACCEPT") > launches })
	r.b.ReportMetric(time.Since(began).Seconds(), "s-to-borrow")
}
