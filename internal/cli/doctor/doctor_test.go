package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
)

func TestASoundSitePassesAndNothingChanges(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	cluster.AddForeignNode("own01", 0)
	cluster.Submit(lab.Job{Cores: 4})
	settings := settingsFor(t, cluster, "")
	before := cluster.Snapshot()

	report := examine(t, settings)
	report.wantCounts(0, 0)
	for _, check := range strings.Fields(`settings client-certificate head-connection head-certificate head-login head-demand head-groups
		head-node-list head-node-status head-idle-check group mesos-master mesos-login mesos-role mesos-framework node-names state-directory`) {
		report.want(diagnosis.OK, check, "")
	}
	report.want(diagnosis.OK, "demand", "", "default")
	report.want(diagnosis.OK, "pool-agents", "now", "cn01.lab.example", "cn02.lab.example")
	report.want(diagnosis.Unchecked, "resource-validation", "DisableResourceValidation")

	after, err := cluster.WaitFor(t.Context(), func(s lab.Snapshot) bool { return s.Frameworks[0].Removed })
	must(t, err)
	reads := []head.Route{head.ListGroups, head.ListStatus, head.CheckIdle, head.GrowDecision, head.ExactStatus}
	if got := slices.Sorted(maps.Keys(after.HeadRequests)); !slices.Equal(got, reads) {
		t.Errorf("the head was called at %v, want only %v", got, reads)
	}
	for call := range after.MesosCalls {
		if call != "SUBSCRIBE" && call != "GET_AGENTS" && call != "GET_FRAMEWORKS" {
			t.Errorf("Mesos was sent %s", call)
		}
	}
	if len(after.Frameworks) != 1 || after.OffersSent != 0 || !slices.Equal(after.Groups, before.Groups) || len(after.Violations) > 0 {
		t.Errorf("the lab has changed: %+v", after)
	}
	if _, err := os.Stat(settings.StateDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the state directory was touched: %v", err)
	}
}

func TestALiveControllerKeepsItsFramework(t *testing.T) {
	cluster := startLab(t, lab.Options{AllocationInterval: 10 * time.Millisecond})
	settings := settingsFor(t, cluster, "poll_interval: 10ms\n")
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- daemon.Run(ctx, daemon.Options{Settings: settings}) }()
	job := cluster.Submit(lab.Job{Cores: 8})
	before, err := cluster.WaitFor(ctx, func(s lab.Snapshot) bool { return s.Job(job).State == lab.JobRunning })
	must(t, err)

	report := examine(t, settingsFor(t, cluster, "", "--framework-id", before.Frameworks[0].ID, "--state-dir", settings.StateDir))
	report.wantCounts(0, 1)
	report.want(diagnosis.OK, "pool-busy", "", before.Tasks[0].Host)
	report.want(diagnosis.Warning, "group-members", "1 live node", before.Entries[0].Name)
	report.want(diagnosis.OK, "state-directory", "has saved state")

	for _, f := range cluster.Snapshot().Frameworks {
		if f.ID == before.Frameworks[0].ID {
			if !f.Connected || f.Subscriptions != 1 {
				t.Errorf("the controller was disturbed: %+v", f)
			}
		} else if f.Name != "hpcpool-head01-doctor" || f.FailoverTimeout != 0 {
			t.Errorf("the throwaway framework is %+v", f)
		}
	}
	stop()
	must(t, <-ended)
}

func TestCertificatesAreJudgedByDateAndUsage(t *testing.T) {
	settings := settingsFor(t, startLab(t, lab.Options{}), "")
	c := settings.ClientCertificate
	soon := examineAt(t, settings, time.Minute, c.NotAfter.Add(-50*time.Hour))
	soon.want(diagnosis.Warning, "client-certificate", "in 2 days")
	soon.want(diagnosis.Warning, "head-certificate", "in 2 days")
	late := examineAt(t, settings, time.Minute, c.NotAfter.Add(time.Second))
	late.want(diagnosis.Failed, "client-certificate", "expired")
	late.want(diagnosis.Warning, "head-certificate", "expired")
	examineAt(t, settings, time.Minute, c.NotBefore.Add(-time.Second)).want(diagnosis.Failed, "client-certificate", "clock")

	c.ExtKeyUsage, c.KeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, x509.KeyUsageKeyEncipherment
	misused := examine(t, settings)
	misused.want(diagnosis.Failed, "client-certificate", "client authentication")
	misused.want(diagnosis.Warning, "client-certificate", "digital signatures")
}

func TestTheSettingsWarningsAreRepeated(t *testing.T) {
	settings := settingsFor(t, startLab(t, lab.Options{}), "")
	settings.Warnings = []string{"site.yaml:3: 100% odd"}
	examine(t, settings).want(diagnosis.Warning, "settings", "site.yaml:3: 100% odd")
}

func TestAnUnusableStateDirectoryFails(t *testing.T) {
	settings := settingsFor(t, startLab(t, lab.Options{}), "")
	dir := settings.StateDir
	must(t, os.Mkdir(dir, 0o700))
	examine(t, settings).want(diagnosis.OK, "state-directory", "no saved state")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	must(t, os.WriteFile(filepath.Join(dir, "state.db"), nil, 0o600))
	examine(t, settings).want(diagnosis.Failed, "state-directory", "--framework-id")

	settings.StateDir = filepath.Join(dir, "state.db")
	examine(t, settings).want(diagnosis.Failed, "state-directory", "not a directory")

	settings.StateDir, settings.LogMaxBytes = t.TempDir(), 1<<60
	examine(t, settings).want(diagnosis.Warning, "state-directory", "MB free")
}

func TestWhatWouldKeepARunFromServingOrBorrowingIsFound(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte("short"), 0o600))
	taken := strings.TrimPrefix(cluster.ControlURL, "http://")
	report := examine(t, settingsFor(t, cluster, "max_cores: 4\n", "--listen", taken, "--token-file", token))
	report.want(diagnosis.Failed, "token-file", "delete it")
	report.want(diagnosis.Warning, "listen", "already listens")
	report.want(diagnosis.Failed, "pool-agents", "--max-cores")
}

func TestTheTextIsInertAndShort(t *testing.T) {
	report := newReport([]diagnosis.Finding{diagnosis.About("group", "a\x1b[2J").Fail("b\nok").Naming(strings.Fields("1 2 3 4 5 6 7 8 9 \a")).WithMend("c\r")})
	var plain, coloured strings.Builder
	must(t, report.WriteText(&plain, false))
	must(t, report.WriteText(&coloured, true))
	want := `FAILED     group a\x1b[2J: b\nok
             \a, 1, 2, 3, 4, 5, 6, 7 and 2 more (--json lists all)
             mend: c\r

1 failure, 0 warnings. Nothing was changed.
`
	if plain.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &plain, want)
	}
	if !strings.HasPrefix(coloured.String(), "\x1b[1;31mFAILED") {
		t.Errorf("no colour in %q", &coloured)
	}
}
