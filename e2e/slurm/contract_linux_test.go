package slurm

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	headtype "github.com/hpcpool/hpcpool/internal/headtype/slurm"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/headtest"
)

func TestSlurmKeepsTheHeadsContract(t *testing.T) {
	withReleases(t, everyAPI, func(s *site) {
		client := s.client(scontrolPath)
		survey, err := client.Survey(s.t.Context())
		if s.must(err); s.api != "" && survey.APIVersion != s.api {
			s.t.Fatalf("the client speaks %s", survey.APIVersion)
		}
		removed := slurmlab.Machines[0]
		headtest.Run(s.t, headtest.Cluster{
			Head: client, Hosts: [2]string{removed, slurmlab.Machines[1]}, Group: config.OwnerGroup, DemandKey: slurmlab.Partition,
			OptionalSteps: headtype.Type.OptionalSteps,
			Join: func(host string) func() {
				script := s.runNodeScript(host, config.OwnerGroup+","+slurmlab.Partition)
				return func() { script.Kill() }
			},
			Submit: func() headtest.Job { return s.submitHeldOpen() },
			Faults: []func() func(){s.spoilToken},
		})
		wantEqual(s, "the reservations", s.reservations(), nil)

		// The core must be able to tell this from a drain that may have taken effect.
		if err := client.Apply(s.t.Context(), hpcclient.Order{Step: hpcclient.Drain, Names: []string{removed}}); !errors.Is(err, hpcclient.ErrUnknownName) {
			s.t.Errorf("draining a deleted node gave %v, want ErrUnknownName", err)
		}
	})
}

func (s *site) client(scontrol string) *slurm.Client {
	s.t.Helper()
	settings := slurm.Config{
		URL: slurmlab.URL, TokenFile: slurmlab.TokenFile, Scontrol: scontrol,
		OwnerFeature: config.OwnerGroup, Partitions: map[string][]string{slurmlab.Partition: {slurmlab.Partition}},
	}
	client, err := slurm.New(settings)
	s.must(err)
	return client
}

func (s *site) submitHeldOpen(options ...string) headtest.Job {
	id := s.submit(`until [ -e "gate-$SLURM_JOB_ID" ]; do sleep 0.1; done`, append(options, "--exclusive", "--no-requeue")...)
	is := func(state string) func() bool {
		return func() bool {
			jobs, err := slurmlab.Jobs(id)
			s.must(err)
			return len(jobs) == 1 && jobs[0].State == state
		}
	}
	return headtest.Job{
		Running: is("RUNNING"), Succeeded: is("COMPLETED"),
		Release: func() { s.must(os.WriteFile(slurmlab.Dir+"/gate-"+id, nil, 0o600)) },
	}
}

// spoilToken breaks the token's signature, which Slurm answers with empty lists.
func (s *site) spoilToken() (mend func()) {
	token, err := os.ReadFile(slurmlab.TokenFile)
	s.must(err)
	s.must(os.WriteFile(slurmlab.TokenFile, token[:len(token)-5], 0o600))
	return func() { s.must(slurmlab.IssueToken(time.Hour)) }
}
