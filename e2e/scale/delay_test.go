//go:build linux

package scale

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
)

// BenchmarkAddedDelay times what the controller adds to a machine's boot and to the head's two
// steps, for jobs that come at ten points of the poll. Then it counts the head's requests at rest.
func BenchmarkAddedDelay(b *testing.B) {
	const jobs, stepTime, poll = 10, 300 * time.Millisecond, time.Second
	for _, boot := range []time.Duration{time.Second, 10 * time.Second} {
		b.Run(fmt.Sprint("boot=", boot), func(b *testing.B) {
			r := startOnHPCPack(b, lab.Options{Agents: lab.Machines("cn", jobs, 8), BootTime: boot, StepTime: stepTime})
			var added time.Duration
			for job := range time.Duration(jobs) {
				// Until then, the last node counts against the demand.
				time.Sleep(11 * time.Second)
				polls := r.Snapshot().HeadRequests[head.GrowDecision]
				r.poll(time.Millisecond, func() bool { return r.Snapshot().HeadRequests[head.GrowDecision] > polls })
				time.Sleep(poll * (2*job + 1) / (2 * jobs))
				_, wait := r.startJob(1)
				added += wait - boot - 2*stepTime
			}
			b.ReportMetric(added.Seconds()/jobs, "s-added-to-start")

			const resting = 30 * time.Second
			time.Sleep(15 * time.Second)
			requests := total(r.Snapshot().HeadRequests)
			time.Sleep(resting)
			b.ReportMetric((total(r.Snapshot().HeadRequests)-requests)/resting.Seconds(), "head-requests/s")
		})
	}
}

// BenchmarkAddedToReturn times what the controller adds to the idle timeout. It includes noticing the job's end.
func BenchmarkAddedToReturn(b *testing.B) {
	const idleTimeout = 3 * time.Minute
	r := start(b, 1)
	id, _ := r.startJob(1)
	time.Sleep(2 * time.Second) // So that it is seen at work.
	r.Finish(id)
	ended := time.Now()
	r.await(func(s lab.Snapshot) bool { return len(s.LiveTasks()) == 0 })
	b.ReportMetric((time.Since(ended) - idleTimeout).Seconds(), "s-added-to-return")
}

// BenchmarkTwoAtATime times a job of 16 nodes that are set up two at a time, on either kind of head.
func BenchmarkTwoAtATime(b *testing.B) {
	const nodes = 16
	for _, subtracts := range []bool{false, true} {
		b.Run(fmt.Sprint("subtracts=", subtracts), func(b *testing.B) {
			options := lab.Options{Agents: lab.Machines("cn", 2*nodes, 8), BootTime: bootTime, StepTime: 300 * time.Millisecond}
			options.Quirks.SubtractsFreeCores = subtracts
			r := startOnHPCPack(b, options, "--max-provisioning", "2")
			_, wait := r.startJob(nodes)
			b.ReportMetric(wait.Seconds(), "s-to-start")
			time.Sleep(15 * time.Second)
			b.ReportMetric(float64(r.Snapshot().Launches), "launches")
		})
	}
}
