package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
)

func TestAJobBorrowsExactlyWhatItNeedsAndNothingRemains(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		agents   []lab.Agent
		job      lab.Job
		launches int
	}{
		"one core":                {nil, lab.Job{Cores: 1}, 1},
		"nine cores":              {nil, lab.Job{Cores: 9}, 2},
		"two nodes of any size":   {slices.Concat(lab.Machines("small", 2, 4), lab.Machines("big", 2, 16)), lab.Job{Nodes: 2}, 2},
		"two one-socket machines": {nil, lab.Job{Sockets: 2}, 2},
		"two-socket machines":     {lab.Machines("cn", 4, 8, lab.Attribute{Name: "sockets", Value: "2"}), lab.Job{Sockets: 3}, 2},
		"a built-in group":        {nil, lab.Job{Cores: 1, Group: "ComputeNodes"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{Agents: test.agents, BootTime: 500 * time.Millisecond, StepTime: 100 * time.Millisecond})
			s.run()
			wantSame(t, "kills", s.borrowAndReturn(test.job, test.launches).Kills, test.launches)
		})
	}
}

func TestTheHeartbeatLogTellsANodesLife(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 1})
	p.WaitLine(`"busy":{"nodes":1,"cores":8}`)
	seen := s.windDown(1, job)
	p.WaitLine(becomes("closed"))

	var story []string
	summaries := 0
	for _, line := range s.awaitLoggedLine(becomes("closed")) {
		var fields struct {
			V                                                int
			Time                                             time.Time
			Level, Event, Reason, From, To, Pool, Node, Host string
			TaskID                                           string `json:"task_id"`
			FrameworkID                                      string `json:"framework_id"`
			Message                                          string
		}
		if err := json.Unmarshal([]byte(line), &fields); err != nil || fields.V != 1 || fields.Time.IsZero() || fields.Message == "" {
			t.Fatalf("malformed line (%v): %s", err, line)
		}
		if fields.Event == "summary" && fields.FrameworkID == seen.Frameworks[0].ID {
			summaries++
		}
		if fields.Event == "transition" {
			story = append(story, fields.From+">"+fields.To+" "+fields.Reason)
			wantSame(t, "subject", []string{fields.Level, fields.Pool, fields.Node, fields.Host, fields.TaskID},
				[]string{"info", "default", "CN01", firstHost, seen.Tasks[0].ID})
		}
	}
	wantSame(t, "transitions", story, []string{
		">provisioning demand", "provisioning>running joined", "running>draining idle", "draining>closing drained", "closing>closed returned",
	})
	if summaries == 0 {
		t.Error("no summary gives the framework id")
	}
}

// awaitLoggedLine returns the heartbeat log up to a line. The controller must
// be running, since its polls are what wakes the wait.
func (s *site) awaitLoggedLine(part string) (lines []string) {
	s.t.Helper()
	s.await("the heartbeat log to have "+part, func(lab.Snapshot) bool {
		log, _ := os.ReadFile(filepath.Join(s.stateDir, "heartbeat.jsonl")) // It may not be there yet.
		lines = slices.Collect(strings.Lines(string(log)))
		last := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, part) && strings.HasSuffix(line, "\n") })
		lines = lines[:last+1]
		return last >= 0
	})
	return lines
}

func TestWithNoDemandNoOfferIsSent(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run()
	p.WaitLine(because("subscribed"))
	outlast(p, time.Second)
	wantSame(t, "offers before any demand", s.Snapshot().OffersSent, 0)

	before := s.borrowAndReturn(lab.Job{Cores: 1}, 1)
	outlast(p, time.Second)
	after := s.Snapshot()
	wantSame(t, "offers after the demand", after.OffersSent, before.OffersSent)
	wantSame(t, "unanswered offers", after.Offers, nil)
}

func TestTheLifeCycleHoldsWithEveryQuirkOfTheHead(t *testing.T) {
	t.Parallel()
	allBut := func(left string) []string {
		return slices.DeleteFunc(lab.QuirkNames(), func(name string) bool { return name == left })
	}
	// A head with both of these could not show the end of a drain at all.
	cases := map[string][]string{"all but offline-at-once": allBut("offline-at-once"), "all but idle-omits-offline": allBut("idle-omits-offline")}
	for _, name := range lab.QuirkNames() {
		cases[name] = []string{name}
	}
	for name, quirks := range cases {
		t.Run(name, func(t *testing.T) {
			options := lab.Options{StepTime: 100 * time.Millisecond, Agents: slices.Concat(
				lab.Machines("compute-windows-", 1, 8), lab.Machines("cn", 2, 8),
				lab.Machines("gpu", 2, 16, lab.Attribute{Name: "node_group", Value: "Render"}))}
			for _, quirk := range quirks {
				if err := options.Quirks.Set(quirk); err != nil {
					t.Fatal(err)
				}
			}
			s := newSite(t, options)
			s.run("--config", s.write("site.yaml", "pools: [{name: general, constraint: [cores=8]}, {node_group: Render}]"),
				"--settle-time", (time.Second + options.Quirks.DemandLag).String())

			// A job with no group may run anywhere, so the other goes first and fills its node.
			render, general := s.Submit(lab.Job{Cores: 16, Group: "Render"}), s.Submit(lab.Job{Cores: 17})
			s.awaitRunning(render)
			s.awaitRunning(general)
			s.windDown(4, render, general)
		})
	}
}

// startJobUnderDrain has a job land on the pool's one idle node while the
// order to drain it is on its way, and returns once the head has obeyed.
func (s *site) startJobUnderDrain() (id int) {
	s.t.Helper()
	first := s.startJob(lab.Job{Cores: 1})
	s.FailHead(head.TakeOffline, head.Hang)
	s.finish(first)
	s.await("the order to drain", func(now lab.Snapshot) bool { return now.HeadRequests[head.TakeOffline] > 0 })
	id = s.startJob(lab.Job{Cores: 1})
	s.HealHead()
	s.await("the drain to begin", func(now lab.Snapshot) bool { return len(now.ReadyNodes()) == 0 })
	return id
}

func TestAJobThatLandsJustBeforeTheDrainIsWaitedFor(t *testing.T) {
	t.Parallel()
	for name, quirks := range map[string]lab.Quirks{
		"the head shows Draining":        {},
		"the head shows Offline at once": {OfflineAtOnce: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{Quirks: quirks})
			p := s.run()
			late := s.startJobUnderDrain()
			outlast(p, 2*siteIdle)
			wantSame(t, "kills", s.Snapshot().Kills, 0)
			s.windDown(1, late)
		})
	}
}

func TestNamesMatchInAnyCaseAndByTheirFirstFifteenCharacters(t *testing.T) {
	agents := lab.Machines("cn", 3, 8)
	agents[0].Host, agents[1].Host, agents[2].Host = "Compute-Rack-07-a.Lab.Example", "compute-rack-07-b.lab.example", "node-a.corp"
	s := newSite(t, lab.Options{Agents: agents})
	p := s.run()

	job := s.startJob(lab.Job{Nodes: 2})
	wantSame(t, "the job's nodes", slices.Sorted(slices.Values(s.Snapshot().Job(job).Nodes)), []string{"COMPUTE-RACK-07", "NODE-A"})
	third := s.Submit(lab.Job{Nodes: 1})
	p.WaitLine(because("name-collision"))
	s.Finish(third)
	s.windDown(2, job)
}

func TestAnEntryThatLingeringServicesBringBackIsRemovedAgain(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 1})
	stopLingering := s.StartServices(firstHost, 8)
	s.finish(job)
	// The entry is back too briefly for a snapshot to be sure of catching it.
	p.WaitLines(2, `"action":"remove"`)
	stopLingering()
	outlast(p, siteIdle)
	wantSame(t, "templates assigned", s.windDown(1).HeadRequests[head.AssignTemplate], 1)
}

func TestADeadEntryFromAnEarlierLifeIsNoObstacle(t *testing.T) {
	t.Parallel()
	for _, state := range []head.NodeState{head.Unknown, head.Offline, head.Online} {
		t.Run(string(state), func(t *testing.T) {
			s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
			s.AddStaleEntry(firstHost, state, "Mesos")
			s.run()
			s.borrowAndReturn(lab.Job{Cores: 1}, 1)
		})
	}
}

func TestAForeignNodeKeepsItsNameAndIsNeverChanged(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	s.AddForeignNode(firstHost, 0, "ComputeNodes")
	before := s.Snapshot().Entries
	p := s.run()
	job := s.Submit(lab.Job{Cores: 1})
	p.WaitLine(because("name-collision"))

	s.must(s.AddAgent(lab.Machines("free", 1, 8)[0]))
	s.awaitRunning(job)
	wantSame(t, "entries", s.windDown(1, job).Entries, before)
}

func TestAReturnedNodesNameIsFreeForAHostOfAnotherDomain(t *testing.T) {
	agents := append(lab.Machines("cn", 1, 8), lab.Machines("cn", 1, 16)...)
	agents[1].Host = "cn01.other.example"
	s := newSite(t, lab.Options{Agents: agents})
	p := s.run()
	s.borrowAndReturn(lab.Job{Cores: 8}, 1)
	p.WaitLine(becomes("closed"))

	s.Occupy(firstHost, 8, 8*2048)
	wantSame(t, "hosts", hostsOf(s.borrowAndReturn(lab.Job{Cores: 16}, 2).Tasks), []string{firstHost, agents[1].Host})
}
