package slurm

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/cli/doctor"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// wantDiagnosis runs doctor. Each of want is "OUTCOME CHECK SUBJECT: WORDS OF THE MEND", and
// together they are all that it may fail or warn of.
func (s *site) wantDiagnosis(flags []string, want ...string) {
	s.t.Helper()
	run := s.configured("doctor", append([]string{"--json", "--max-nodes", "4", "--scontrol", "/usr/bin/scontrol", "--log-max-size", "1MB"}, flags...)...)
	code := run.Wait()
	var report doctor.Report
	s.must(json.Unmarshal([]byte(run.Stdout()), &report))
	if wantCode := min(report.Failed, 1) * 4; code != wantCode {
		s.t.Errorf("exit code %d, want %d", code, wantCode)
	}
	troubles := slices.DeleteFunc(report.Findings, func(f diagnosis.Finding) bool { return f.Outcome == diagnosis.OK || f.Outcome == diagnosis.Unchecked })
	if !slices.EqualFunc(troubles, want, func(f diagnosis.Finding, want string) bool {
		about, mend, _ := strings.Cut(want, ": ")
		return about == strings.TrimSpace(string(f.Outcome)+" "+f.Check+" "+f.Subject) && strings.Contains(f.Mend, mend)
	}) {
		s.t.Errorf("with %q doctor found\n%+v\nwant\n%q", flags, troubles, want)
	}
}

func TestSlurmDoctorPassesASoundClusterAndNamesEachFaultOfAccess(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.must(slurmlab.IssueToken(48 * time.Hour))
		s.wantDiagnosis(nil)
		s.wantDiagnosis([]string{"--partition", "brust"}, "failed partition brust: correct --partition")
		s.wantDiagnosis([]string{"--max-nodes", "33"}, "warning slurm-conf MaxNodeCount: --max-nodes")
		if !s.restAlone() {
			s.wantDiagnosis([]string{"--scontrol", nowhere}, "failed scontrol: install Slurm's client")
		}

		s.must(os.WriteFile(slurmlab.TokenFile, []byte(s.scontrol("token", "username=nobody")), 0o600))
		s.wantDiagnosis(nil, "warning head-token nobody: a timer", "warning head-user nobody: use a token of root")

		unread := []string{"failed demand: above", "failed node-names: above"}
		s.must(slurmlab.IssueToken(time.Second))
		expiry := time.Now().Add(2 * time.Second)
		s.await("the token to expire", func() bool { return time.Now().After(expiry) })
		s.wantDiagnosis(nil, append([]string{"failed head-token root: scontrol token", "failed head-api " + slurmlab.URL + ": the token"}, unread...)...)
		s.must(os.WriteFile(slurmlab.TokenFile, []byte("scontrol: error\n"), 0o600))
		s.wantDiagnosis(nil, append([]string{"failed head-token: scontrol token"}, unread...)...)
	})
}

func TestSlurmDoctorNamesEachUnsuitableSetting(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.must(slurmlab.IssueToken(48 * time.Hour))
		want := []string{
			"warning partition burst: State=UP",
			"failed slurm-conf SelectType: SelectType=select/cons_tres",
			"failed slurm-conf TreeWidth: TreeWidth=65533",
			"warning slurm-conf NodeSet: Feature=burst",
			"failed slurm-conf SlurmctldParameters: enable_configless",
			"failed slurm-conf GresTypes: gres.conf",
			"failed slurm-conf MaxNodeCount: set MaxNodeCount",
			"warning slurm-conf DefMemPerCPU: set DefMemPerCPU",
			"warning slurm-conf EnforcePartLimits: EnforcePartLimits=NO",
			"failed slurm-conf SlurmdTimeout: SlurmdTimeout=300",
			"warning slurm-conf JobRequeue: JobRequeue=1",
			"warning slurm-conf ReturnToService: ReturnToService=2",
		}
		if s.release != installed {
			want = slices.DeleteFunc(want, func(finding string) bool { return strings.Contains(finding, "TreeWidth") })
		}
		s.wantDiagnosis([]string{"--allow-gpus"}, want...)
	}, "NodeName=fixed NodeAddr=127.0.0.1", "PartitionName=burst Nodes=fixed State=DOWN", "SelectType=select/linear", "SelectTypeParameters=CR_Memory",
		"TreeWidth=50", "SlurmctldParameters=idle_on_node_suspend", "MaxNodeCount=", "EnforcePartLimits=ALL", "SlurmdTimeout=0", "JobRequeue=0", "ReturnToService=0")
}
