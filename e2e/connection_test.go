package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/master"
)

func TestAMachineWithNoCoresAttributeIsSizedByTheOperatorAPI(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "cores"})})
	s.Occupy(firstHost, 2, 1024)
	p := s.run()
	job := s.Submit(lab.Job{Cores: 1})
	p.WaitLine(because("not-whole"))

	s.Occupy(firstHost, 0, 0)
	s.awaitRunning(job)
	wantSame(t, "CPUs taken", s.windDown(1, job).Tasks[0].Resources.CPUs, 8)
}

func TestAMachineOfUnknownSizeIsDeclinedWithTheReason(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "cores"}), NoOperatorAPI: true})
	p := s.run()
	job := s.Submit(lab.Job{Cores: 1})
	p.WaitLine(ofKind("declined"), because("size-unknown"), firstHost)

	s.must(s.AddAgent(lab.Machines("sized", 1, 8)[0]))
	s.awaitRunning(job)
	wantSame(t, "hosts", hostsOf(s.windDown(1, job).Tasks), []string{"sized01.lab.example"})
}

func TestARoleTakesAMachineThatIsPartlyReservedForIt(t *testing.T) {
	agents := lab.Machines("cn", 2, 8)
	agents[0].ReservedFor, agents[0].ReservedCores, agents[0].ReservedMemoryMB = "web", 2, 1024
	agents[1].ReservedFor, agents[1].ReservedCores, agents[1].ReservedMemoryMB = "hpc", 6, 1024
	s := newSite(t, lab.Options{Agents: agents})
	s.run("--role", "hpc")

	task := s.borrowAndReturn(lab.Job{Cores: 1}, 1).Tasks[0]
	wantSame(t, "host and role", []string{task.Host, task.Role}, []string{agents[1].Host, "hpc"})
	wantSame(t, "CPUs and memory", master.Resources{CPUs: task.Resources.CPUs, MemoryMB: task.Resources.MemoryMB}, master.Resources{CPUs: 8, MemoryMB: 8 * 2048})
}

func TestLeaveCPULeavesATenthAndStillCountsEveryCore(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.run("--leave-cpu")
	for _, task := range s.borrowAndReturn(lab.Job{Cores: 16}, 2).Tasks {
		wantSame(t, "CPUs taken", task.Resources.CPUs, 7.9)
	}
}

func TestBasicAuthServesBothAPIsAndNoSecretIsShown(t *testing.T) {
	s := newSite(t, lab.Options{Principal: "pool", Secret: "right-example", Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "cores"})})
	refused := s.run("--mesos-principal", "pool", "--mesos-secret-file", s.write("wrong", "wrong-example\n"))
	refused.WaitLine("401")
	refused.Kill()
	wantSame(t, "lines with the secret", refused.Lines("wrong-example"), nil)

	p := s.run("--mesos-principal", "pool", "--mesos-secret-file", s.write("right", "right-example\n"))
	wantSame(t, "principal", s.borrowAndReturn(lab.Job{Cores: 1}, 1).Frameworks[0].Principal, "pool")
	wantSame(t, "lines with the secret", p.Lines("right-example"), nil)
}

func TestAStandbyMastersRedirectIsFollowed(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]lab.Redirect{"without a scheme": lab.RedirectWithoutScheme, "with a scheme": lab.RedirectWithScheme} {
		t.Run(name, func(t *testing.T) {
			// With no cores attribute, the operator API must be found too.
			s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "cores"})})
			standby, err := s.Standby(form)
			s.must(err)
			s.run("--mesos", strings.TrimPrefix(standby, "http://"))
			s.borrowAndReturn(lab.Job{Cores: 1}, 1)
		})
	}
}

func TestARedirectLoopIsCutOffAndTheNextMasterIsTried(t *testing.T) {
	s := newSite(t, lab.Options{})
	loop, err := s.Standby(lab.RedirectLoop)
	s.must(err)
	s.run("--mesos", loop+","+s.MesosURL)
	s.borrowAndReturn(lab.Job{Cores: 1}, 1)
}

func TestTheSecondHeadIsUsedWhileTheFirstIsDown(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.run("--head-url", "https://"+s.deadServer()+","+s.HeadURL)
	s.borrowAndReturn(lab.Job{Cores: 9}, 2)
}

// deadServer hangs up on every caller. A closed port would do, if another test could not take it.
func (s *site) deadServer() (address string) {
	s.t.Helper()
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	s.must(err)
	s.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAHeadWithAnotherCertificateIsToldNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.Submit(lab.Job{Cores: 1})
	s.run("--head-pin", strings.Repeat("AB", 20)).WaitLine(because("demand-unknown"), s.Thumbprint)
	wantSame(t, "requests to the head", s.Snapshot().HeadRequests, nil)
}
