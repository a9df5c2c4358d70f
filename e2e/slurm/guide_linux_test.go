package slurm

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// unprepared takes out of the lab's slurm.conf all that a cluster without dynamic nodes would not have.
var unprepared = []string{
	"SlurmctldParameters=", "SelectType=", "SelectTypeParameters=", "MaxNodeCount=", "TreeWidth=", "ReturnToService=",
	"SchedulerParameters=", "NodeSet=", "SlurmdTimeout=", "AuthInfo=", "SlurmdParameters=",
	"NodeName=fixed State=FUTURE", "PartitionName=main Nodes=fixed Default=YES",
}

// restartWith adds lines to slurm.conf, and restarts slurmctld.
func (s *site) restartWith(lines ...string) {
	s.t.Helper()
	s.scontrol("shutdown", "slurmctld")
	s.await("slurmctld to end", func() bool { return len(processes("slurmctld -D")) == 0 })
	const path = slurmlab.Dir + "/slurm.conf"
	conf, err := os.ReadFile(path)
	s.must(err)
	s.must(os.WriteFile(path, append(conf, strings.Join(lines, "\n")+"\n"...), 0o644))
	s.must(slurmlab.StartSlurmctld(s.t.Context()))
}

// guideBlock returns the first block of the guide that has those words.
func (s *site) guideBlock(words string) string {
	s.t.Helper()
	guide, err := os.ReadFile("../../docs/slurm.md")
	s.must(err)
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		if strings.Contains(block[1], words) {
			return block[1]
		}
	}
	s.t.Fatalf("the guide has no block with %q", words)
	return ""
}

func (s *site) wantNoTrouble(flags ...string) {
	s.t.Helper()
	s.must(slurmlab.IssueToken(48 * time.Hour))
	for _, f := range s.diagnose(flags...).Findings {
		if f.Outcome == diagnosis.Failed || f.Outcome == diagnosis.Warning {
			s.t.Errorf("doctor found %+v", f)
		}
	}
}

func TestSlurmGuideLeadsToAFirstJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		if s.release != installed {
			s.must(os.WriteFile(slurmlab.Dir+"/cgroup.conf", []byte(s.guideBlock("CgroupPlugin=")), 0o644))
		}
		s.restartWith(strings.Replace(s.guideBlock("NodeSet="), "/var/spool/slurmctld", slurmlab.Dir, 1))
		// The lab's flags replace its addresses and paths.
		const path = slurmlab.Dir + "/site.yaml"
		s.must(os.WriteFile(path, []byte(s.guideBlock("head_type:")), 0o600))
		s.startMesos()
		s.wantNoTrouble("--config", path)
		// Slurm's default scheduler may leave a new node idle for a while.
		s.configured("run", "--config", path, "--idle-timeout", "5m")

		_, options, _ := strings.Cut(s.guideBlock("sbatch "), "sbatch ")
		options, script, _ := strings.Cut(options, "--wrap ")
		id := s.submit(strings.Trim(script, "'\n"), strings.Fields(options)...)
		s.await("two resumes", func() bool { return strings.Count(slurmlab.Log("slurmctld"), "state set to IDLE") >= 2 })
		resumed := time.Now()
		s.awaitOutput(id, 2)
		s.t.Logf("the job ran %v after its nodes were resumed", time.Since(resumed).Round(100*time.Millisecond))
		s.awaitJob(id, "COMPLETED")
		if hosts := slurmlab.Output(id); len(hosts) != 2 || hosts[0] == hosts[1] {
			s.t.Errorf("the job printed %q, want two hosts", hosts)
		}
	}, unprepared...)
}

func TestSlurmDoctorsLinesLeadToAFirstJob(t *testing.T) {
	withReleases(t, everyAPI, func(s *site) {
		mesos := s.startMesos(slurmlab.Machine{}, slurmlab.Machine{Cores: 4, MemoryMB: 6000}, slurmlab.Machine{GPUs: 1})
		flags := []string{"--allow-gpus", "--features", "ib"}
		var lines []string
		for _, f := range s.diagnose(flags...).Findings {
			lines = append(lines, f.Lines...)
		}
		s.t.Logf("doctor's lines:\n%s", strings.Join(lines, "\n"))
		s.restartWith(append(lines, "SchedulerParameters=sched_interval=1,bf_interval=1")...)
		s.wantNoTrouble(append(flags, "--scontrol", scontrolPath)...)

		// All are submitted while nothing is borrowed.
		var ids []string
		for _, options := range []string{"--nodes=3", "--cpus-per-task=4 --mem=5000", "--gres=gpu:1 --constraint=ib"} {
			ids = append(ids, s.submit("true", slices.Concat([]string{"--partition=burst"}, strings.Fields(options))...))
		}
		s.configured("run", flags...)
		for _, id := range ids {
			s.awaitJob(id, "COMPLETED")
		}
		s.await("the machines to go back", func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 })
	}, unprepared...)
}
