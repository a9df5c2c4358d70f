//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestAReloadStartsAnAddedPoolAndDrainsARemovedOne(t *testing.T) {
	s := newSite(t, lab.Options{Agents: groupedMachines()})
	p := s.run("--config", s.write("site.yaml", "pools: [{node_group: NodeGroup1, min_nodes: 2}]"))
	p.WaitLines(2, becomes("running"))
	old := s.startJob(lab.Job{Cores: 8, Group: "NodeGroup1"})
	added := s.Submit(lab.Job{Cores: 8, Group: "NodeGroup2"})
	p.WaitLine(because("unserved-demand"))

	s.write("site.yaml", "pools: [{node_group: NodeGroup2}]")
	p.Signal(syscall.SIGHUP)
	p.WaitLines(2, becomes("draining"), because("pool-removed"))
	s.awaitRunning(added)
	s.await("the removed pool's idle node to go", func(now lab.Snapshot) bool { return len(now.LiveTasks()) == 2 })
	s.wantOneFramework(s.windDown(3, old, added))
}

func TestAReloadChangesTheRoleAndKeepsTheNodes(t *testing.T) {
	agents := lab.Machines("cn", 2, 8)
	agents[0].ReservedFor, agents[1].ReservedFor = "old", "new"
	s := newSite(t, lab.Options{Agents: agents})
	p := s.run("--config", s.write("site.yaml", "role: old"))
	first := s.startJob(lab.Job{Cores: 8})

	s.write("site.yaml", "role: new")
	p.Signal(syscall.SIGHUP)
	p.WaitLine(because("config-changed"))
	second := s.startJob(lab.Job{Cores: 8})
	seen := s.windDown(2, first, second)
	s.wantOneFramework(seen)
	wantSame(t, "roles", seen.Frameworks[0].Roles, []string{"new"})
	wantSame(t, "the tasks' roles", []string{seen.Tasks[0].Role, seen.Tasks[1].Role}, []string{"old", "new"})
}

func TestAReloadWithARoleThatMesosRefusesChangesNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.RefuseRoles("theirs")
	p := s.run("--config", s.write("site.yaml", "role: ours"))
	first := s.startJob(lab.Job{Cores: 8})

	s.write("site.yaml", "role: theirs\nmax_nodes: 1")
	p.Signal(syscall.SIGHUP)
	p.WaitLine(because("reload-refused"), "Not authorized")
	seen := s.windDown(2, first, s.startJob(lab.Job{Cores: 8}))
	s.wantOneFramework(seen)
	wantSame(t, "roles", seen.Frameworks[0].Roles, []string{"ours"})
	wantSame(t, "changes", p.Lines(because("config-changed")), nil)
}

// closedLab has a certificate that nothing accepts, and addresses at which nothing listens.
func (s *site) closedLab() *lab.Lab {
	s.t.Helper()
	gone, err := lab.Start(lab.Options{})
	s.must(err)
	gone.Close()
	return gone
}

func TestAReloadTakesUpARenewedCertificate(t *testing.T) {
	s := newSite(t, lab.Options{})
	outdated := s.closedLab()
	certificate := s.write("renewed.pem", string(outdated.CertificatePEM))
	p := s.run("--config", s.write("site.yaml", "head_pin: "+outdated.Thumbprint), "--client-cert", certificate)
	job := s.Submit(lab.Job{Cores: 8})
	p.WaitLine(because("demand-unknown"), "not trusted")

	s.write("site.yaml", "head_pin: "+s.Thumbprint)
	s.write("renewed.pem", string(s.CertificatePEM))
	p.Signal(syscall.SIGHUP)
	s.awaitRunning(job)
	s.windDown(1, job)
}

func TestABadFileIsRefusedWholeAndTheOldOneStays(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run("--config", s.write("site.yaml", "min_nodes: 1"))
	p.WaitLine(becomes("running"))

	for _, bad := range []struct{ file, says string }{
		{"min_nodes: 3\nmax_nodse: 5", "max_nodes"},
		{"min_nodes: 3\nframework_name: another", "without a restart"},
	} {
		s.write("site.yaml", bad.file)
		p.Signal(syscall.SIGHUP)
		p.WaitLine(because("reload-refused"), bad.says)
	}
	outlast(p, 2*siteIdle)
	seen := s.Snapshot()
	if seen.Launches != 1 || !slices.ContainsFunc(seen.Tasks, lab.Task.Live) {
		t.Errorf("the pool did not stay at its one node: %+v", seen.Tasks)
	}

	s.write("site.yaml", "min_nodes: 0")
	p.Signal(syscall.SIGHUP)
	s.windDown(1)
}
