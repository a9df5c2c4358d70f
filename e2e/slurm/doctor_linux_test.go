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

func (s *site) diagnose(flags ...string) doctor.Report {
	s.t.Helper()
	run := s.configured("doctor", append([]string{"--json", "--log-max-size", "1MB"}, flags...)...)
	code := run.Wait()
	var report doctor.Report
	s.must(json.Unmarshal([]byte(run.Stdout()), &report))
	if wantCode := min(report.Failed, 1) * 4; code != wantCode {
		s.t.Errorf("exit code %d, want %d", code, wantCode)
	}
	return report
}

// wantDiagnosis runs doctor with scontrol. Each of want is "OUTCOME CHECK SUBJECT: WORDS OF THE MEND
// OR ITS LINES", and together they are all that it may fail or warn of.
func (s *site) wantDiagnosis(flags []string, want ...string) {
	s.t.Helper()
	report := s.diagnose(append([]string{"--max-nodes", "4", "--scontrol", scontrolPath}, flags...)...)
	troubles := slices.DeleteFunc(report.Findings, func(f diagnosis.Finding) bool { return f.Outcome == diagnosis.OK || f.Outcome == diagnosis.Unchecked })
	if !slices.EqualFunc(troubles, want, func(f diagnosis.Finding, want string) bool {
		about, mend, _ := strings.Cut(want, ": ")
		return about == strings.TrimSpace(string(f.Outcome)+" "+f.Check+" "+f.Subject) && strings.Contains(f.Mend+strings.Join(f.Lines, "\n"), mend)
	}) {
		s.t.Errorf("with %q doctor found\n%+v\nwant\n%q", flags, troubles, want)
	}
}

func TestSlurmDoctorPassesASoundClusterAndNamesEachFaultOfAccess(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.must(slurmlab.IssueToken(48 * time.Hour))
		s.wantDiagnosis(nil)
		for scontrol, want := range map[string]diagnosis.Outcome{scontrolPath: diagnosis.OK, nowhere: diagnosis.Unchecked} {
			found := s.diagnose("--scontrol", scontrol).Findings
			// 22.05 fails without scontrol, which says all.
			if (s.restAlone() || scontrol != nowhere) && !slices.ContainsFunc(found, func(f diagnosis.Finding) bool { return f.Check == "deadlines" && f.Outcome == want }) {
				s.t.Errorf("with %s, deadlines are not %s in %+v", scontrol, want, found)
			}
		}
		severity := map[bool]string{true: "warning", false: "failed"}[s.release == installed]
		s.wantDiagnosis([]string{"--partition", "brust"}, "failed partition brust: correct --partition", severity+" placeholders brust: Feature=brust")
		s.wantDiagnosis([]string{"--max-nodes", "25"}, "warning slurm-conf MaxNodeCount: MaxNodeCount=33")
		s.wantDiagnosis([]string{"--features", "ib"}, "warning placeholders burst: [1-4] CPUs=2 RealMemory=4096 Feature=burst,ib State=FUTURE")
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
			"warning slurm-conf NodeSet: Feature=burst",
			"warning placeholders burst: State=FUTURE",
			"failed slurm-conf SelectType: SelectType=select/cons_tres",
			"failed slurm-conf TreeWidth: TreeWidth=65533",
			"failed slurm-conf SlurmctldParameters: =idle_on_node_suspend,enable_configless",
			"failed slurm-conf GresTypes: gres.conf",
			"failed slurm-conf MaxNodeCount: MaxNodeCount=9",
			"warning slurm-conf DefMemPerCPU: DefMemPerCPU=1843",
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

func TestSlurmDoctorSaysWhatAClusterWithNoNodeDoesToAJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.must(slurmlab.IssueToken(48 * time.Hour))
		outcome := diagnosis.Warning
		if _, rejection := slurmlab.Submit("true"); rejection != nil {
			outcome = diagnosis.Failed
		}
		s.wantDiagnosis(nil, string(outcome)+" placeholders burst: NodeName=burst-shape1-[1-4] CPUs=2 RealMemory=4096 Feature=burst State=FUTURE")
	}, "NodeName=")
}

func TestSlurmDoctorFindsANodeSetOfAnotherFeatureAndCgroupsThatNeedSystemd(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.must(slurmlab.IssueToken(48 * time.Hour))
		// No slurmd runs here, so nothing touches the host's cgroups.
		s.must(os.WriteFile(slurmlab.Dir+"/cgroup.conf", []byte("CgroupPlugin=autodetect\n"), 0o644))
		s.restartWith("ProctrackType=proctrack/cgroup")
		s.wantDiagnosis(nil, "failed slurm-conf NodeSet: Feature=burst", "warning cgroup-conf IgnoreSystemd: IgnoreSystemd=yes")
	}, "NodeName=shape[1-4] CPUs=2 RealMemory=4096 Feature=burst State=FUTURE", "NodeName=fixed NodeAddr=127.0.0.1 Feature=other", "NodeSet=borrowed Feature=other")
}
