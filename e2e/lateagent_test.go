package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestAStartWithALostStateAdoptsTheTaskOfALateAgent(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 9})
	id := s.Snapshot().Frameworks[0].ID
	p.Kill()

	// One agent tells the restarted master of the framework, and the other stays away.
	host := s.Snapshot().Tasks[0].Host
	s.PartitionAgent(host, time.Hour)
	s.RestartMaster(0)
	p = s.run("--state-dir", filepath.Join(s.dir, "empty"), "--framework-id", id)
	p.WaitLine(ofKind("transition"), because("adopted"))
	s.HealAgent(host)
	p.WaitLines(2, ofKind("transition"), because("adopted"))
	s.windDown(2, job)
}
