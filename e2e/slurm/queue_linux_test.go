package slurm

import (
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A long queue is read only for the demand, so the node's record must show that a job has come since.
func TestSlurmHidesNoSuspendedJobBehindALongQueue(t *testing.T) {
	const long = 201
	withSlurm(t, func(s *site) {
		h := s.withNodes("n1", "n2")
		for range long {
			s.submit("true", "--hold")
		}
		h.apply(hpcclient.Order{Step: hpcclient.Drain, Names: []string{"n2"}})
		s.await("n2 to be free to go", func() bool {
			h.demand()
			node := h.node("n2")
			return node.Activity == hpcclient.Idle && !node.IsPinned()
		})
		h.apply(hpcclient.Order{Step: hpcclient.Remove, Names: []string{"n2"}})
		wantEqual(s, "the nodes", s.nodes(), []string{"n1"})

		// The last read of the queue is later than every time in n1's record so far.
		id := s.submit(gatedJob)
		s.awaitJob(id, "RUNNING")
		h.apply(hpcclient.Order{Step: hpcclient.Drain, Names: []string{"n1"}})
		s.scontrol("suspend", id)
		wantEqual(s, "the activity by the earlier queue", h.node("n1").Activity, "")
		h.demand()
		wantEqual(s, "the activity by the later queue", h.node("n1").Activity, hpcclient.Busy)
	})
}
