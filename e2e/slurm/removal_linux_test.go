package slurm

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// On 22.05, slurmctld crashes if the first is deleted before the second is down.
func TestSlurmSurvivesTheRemovalOfAJobsDeadNodesOneByOne(t *testing.T) {
	withSlurm(t, func(s *site) {
		h, features := head{s, s.client(scontrolPath)}, config.OwnerGroup+","+slurmlab.Partition
		first, second := s.runNodeScript("n1", features), s.runNodeScript("n2", features)
		h.apply(hpcclient.Order{Step: hpcclient.Resume, Names: []string{"n1", "n2"}})
		s.awaitOutput(s.submit(gatedJob, "--nodes=2"), 1)
		first.Kill()
		second.Kill()

		remove := func(name string) error {
			return h.client.Apply(s.t.Context(), hpcclient.Order{Step: hpcclient.Remove, Names: []string{name}})
		}
		s.scontrol("update", "NodeName=n1", "State=DOWN", "Reason=Not responding")
		if err := remove("n1"); err != nil && !strings.Contains(err.Error(), "has ended on all of them") {
			s.t.Fatal(err)
		}
		s.scontrol("update", "NodeName=n2", "State=DOWN", "Reason=Not responding")
		for _, name := range []string{"n1", "n2"} {
			s.await(name+" to be removed", func() bool { return remove(name) == nil && !slices.Contains(s.nodes(), name) })
		}
	})
}
