package e2e

import (
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func TestRealMesosHasAWarmNodeBackWhenTheOwnerTakesTheHeadroom(t *testing.T) {
	unsuitable := []testmesos.Agent{
		{Host: "reserved.lab.example", Attributes: "os:linux;cores:8", Resources: "cpus(other):8;mem(other):4096"},
		{Host: "windows.lab.example", Attributes: "os:windows;cores:8"},
	}
	suitable := linuxAgents("cn01", "cn02", "cn03")
	r := newRealSite(t, testmesos.Options{Agents: slices.Concat(suitable, unsuitable)})
	d := r.openDesk("--keep-warm", "1h", "--lender-headroom", "1")
	job := r.startJob(lab.Job{Cores: 1})
	d.controller.WaitLine(because("busy"))
	held := r.heldHosts()[0]
	r.finish(job)
	d.comesToSay("explain "+held, "is kept warm", "2 of 3 suitable machines free")

	revives := r.frameworkMetric("calls/revive")
	free := slices.DeleteFunc(suitable, func(agent testmesos.Agent) bool { return agent.Host == held })
	r.mesos.Deactivate(free[0].Host)
	d.comesToSay("explain "+held, "is kept warm", "1 of 2 suitable machines free")
	r.wantWarm(d.controller)
	wantSame(t, "calls for offers", r.frameworkMetric("calls/revive"), revives)
	wantSame(t, "offers held", len(r.framework().Offers), 0)

	// The owner's work needs only a little of the last free machine.
	owner := testbin.Start(t, "exec", "--mesos", r.mesos.Address, "--os", "linux", "-c", "0.5", "-m", "32MB", "--", "sh", "-c", "echo up; exec sleep 600")
	owner.WaitLine("[0] up")
	d.controller.WaitLine(becomes("draining"), because("idle"))
	r.mesos.Await("only the owner's task to be left", func() bool {
		live, ended := r.mesos.Tasks()
		return len(live) == 1 && len(ended) == 1 && ended[0].State == "TASK_KILLED"
	})
	wantSame(t, "failed calls", d.controller.Lines(because("call-failed")), nil)
}

func TestRealMesosThatWantsALoginForItsAgentsHasNoNodeKeptWarm(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02"), Principal: "pool", Secret: "example", OpenToFrameworks: true})
	p := r.start("run", "--keep-warm", "1h")
	r.windDown(1, r.startJob(lab.Job{Cores: 1}))
	p.WaitLine("the lender's room is not known", "401")
}
