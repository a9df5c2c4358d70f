package cli

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/cli/doctor"
	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestDoctorsExitCodeFollowsItsReport(t *testing.T) {
	cluster, err := lab.Start(lab.Options{Agents: lab.Machines("cn", 1, 8)})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("client.pem", cluster.CertificatePEM, 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]int{
		"--os=windows_server": 0, "--os=plan9": exitAttention, "--max-nodes=many": exitBadInput, "--check-timeout=0s": exitBadInput,
	} {
		var out strings.Builder
		root := newRootCommand()
		root.SetOut(&out)
		root.SetArgs([]string{
			"doctor", "--json", flag, "--mesos", cluster.MesosURL, "--head-url", cluster.HeadURL,
			"node.ps1", "setup.exe", "head01", cluster.Thumbprint, "client.pem",
		})
		got := 0
		if exit, failed := errors.AsType[*exitError](root.ExecuteContext(t.Context())); failed {
			got = exit.code
		}
		if got != want {
			t.Errorf("%s: exit code %d, want %d:\n%s", flag, got, want, &out)
		}
		if want == exitBadInput {
			continue
		}
		var report doctor.Report
		if err := json.Unmarshal([]byte(out.String()), &report); err != nil || len(report.Findings) == 0 || (report.Failed > 0) != (want != 0) {
			t.Errorf("%s: %v in:\n%s", flag, err, &out)
		}
	}
}
