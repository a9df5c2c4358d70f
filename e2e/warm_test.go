package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// giveWayLimit is "within seconds": one gap between lists of the agents, on a busy machine.
const giveWayLimit = 15 * time.Second

// warmNode has a node idle for three idle timeouts, and returns the site's other hosts.
func (s *site) warmNode(flags ...string) (p *testbin.Process, others []string) {
	s.t.Helper()
	p = s.run(append(flags, "--keep-warm", "1h")...)
	job := s.startJob(lab.Job{Cores: 1})
	p.WaitLine(because("busy"))
	s.finish(job)
	p.WaitLine(because("no-job"))
	s.wantWarm(p)

	for _, agent := range lab.Machines("cn", 3, 8) {
		if !slices.Contains(hostsOf(s.Snapshot().LiveTasks()), agent.Host) {
			others = append(others, agent.Host)
		}
	}
	return p, others
}

func (s *site) wantWarm(p *testbin.Process) {
	s.t.Helper()
	outlast(p, 3*siteIdle)
	wantSame(s.t, "drains", p.Lines(becomes("draining")), nil)
}

func (s *site) wantGivenBack(p *testbin.Process) {
	s.t.Helper()
	since := time.Now()
	p.WaitLine(becomes("draining"), because("idle"))
	if took := time.Since(since); took > giveWayLimit {
		s.t.Errorf("the drain began after %s, which is over %s", took, giveWayLimit)
	}
	s.windDown(1)
}

func TestAWarmNodeGivesWayWhenTheOwnerTakesTheHeadroom(t *testing.T) {
	s := newSite(t, lab.Options{})
	p, others := s.warmNode()
	before := s.Snapshot().MesosCalls
	s.Occupy(others[0], 8, 1024)
	s.await("the next list of agents", func(now lab.Snapshot) bool { return now.MesosCalls["GET_AGENTS"] > before["GET_AGENTS"] })
	s.wantWarm(p)
	wantSame(t, "calls for offers", s.Snapshot().MesosCalls["REVIVE"], before["REVIVE"])

	s.Occupy(others[1], 0.5, 32)
	s.wantGivenBack(p)
}

func TestAWarmNodeGoesBackWhenTheRoomCannotBeKnown(t *testing.T) {
	s := newSite(t, lab.Options{})
	p, _ := s.warmNode("--lender-headroom", "2")
	s.FailOperatorAPI(true)
	s.wantGivenBack(p)
	p.WaitLine("the lender's room is not known", "503")
}

func TestNoNodeIsKeptWarmWithoutTheOperatorAPI(t *testing.T) {
	s := newSite(t, lab.Options{NoOperatorAPI: true})
	p := s.run("--keep-warm", "1h")
	s.borrowAndReturn(lab.Job{Cores: 1}, 1)
	p.WaitLine("the lender's room is not known")
}
