package doctor

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
)

// e2e/slurm has doctor look at real Slurm. This test is for what differs in later releases.

// laterSlurm is the settings for a stand-in with the newest API, on a machine without scontrol.
func laterSlurm(t *testing.T) *config.Settings {
	t.Helper()
	head := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"meta":{"slurm":{"release":"25.11.0"}},"jobs":[],"nodes":[],"partitions":[{"name":"Burst","partition":{"state":["UP"]}}]}`)
	}))
	t.Cleanup(head.Close)
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte("eyJhbGc."+base64.RawURLEncoding.EncodeToString([]byte(`{"sun":"slurm"}`))+".c2ln"), 0o600))
	cluster := startLab(t, lab.Options{Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "os", Value: "linux"})})
	return settingsFor(t, cluster, "", "--head-type", "slurm", "--head-url", head.URL, "--head-token-file", token,
		"--partition", "burst", "--max-nodes", "10", "--scontrol", token+"-absent")
}

func TestALaterSlurmWorksWithoutScontrol(t *testing.T) {
	report := examine(t, laterSlurm(t))
	report.want(diagnosis.OK, "head-api", "Slurm 25.11.0 answers in v0.0.44")
	report.want(diagnosis.OK, "partition", "starts jobs")
	report.want(diagnosis.Unchecked, "scontrol", "only doctor needs them")
	report.want(diagnosis.Failed, "placeholders", "rejects every job")
	const line = "\n               NodeName=burst-shape1-[1-1] CPUs=8 RealMemory=16384 Feature=burst State=FUTURE\n"
	if report.Failed != 1 || !strings.Contains(report.text(), line) {
		t.Errorf("want one failure, with a line to paste:\n%s", report.text())
	}
}
