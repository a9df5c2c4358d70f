package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
)

// nowhere is an address on loopback at which nothing listens.
func nowhere(t *testing.T) string {
	t.Helper()
	gone := startLab(t, lab.Options{})
	gone.Close()
	return strings.TrimPrefix(gone.MesosURL, "http://")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startLab(t *testing.T, options lab.Options) *lab.Lab {
	t.Helper()
	if options.Agents == nil {
		options.Agents = lab.Machines("cn", 2, 8)
	}
	cluster, err := lab.Start(options)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// settingsFor loads settings that suit the lab, with more YAML and flags on top.
func settingsFor(t *testing.T, cluster *lab.Lab, yaml string, flags ...string) *config.Settings {
	t.Helper()
	dir := t.TempDir()
	yaml = "mesos: " + cluster.MesosURL + "\nhead_url: " + cluster.HeadURL + "\nhead_pin: '" + cluster.Thumbprint + "'\n" +
		"ssl_thumbprint: " + strings.Repeat("AB", 20) + "\n" +
		"headnode: head01\nclient_cert: client.pem\nscript_path: node.ps1\nsetup_path: setup.exe\nstate_dir: state\nlisten: 'off'\nlog_max_size: 1MB\n" + yaml
	must(t, os.WriteFile(filepath.Join(dir, "client.pem"), cluster.CertificatePEM, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "site.yaml"), []byte(yaml), 0o600))
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := config.AddFlags(set)
	must(t, set.Parse(append(flags, "--config", filepath.Join(dir, "site.yaml"))))
	settings, err := source.Load(nil)
	must(t, err)
	return settings
}

type examined struct {
	Report
	t *testing.T
}

func examine(t *testing.T, settings *config.Settings) examined {
	t.Helper()
	return examineAt(t, settings, time.Minute, time.Now())
}

func examineAt(t *testing.T, settings *config.Settings, limit time.Duration, now time.Time) examined {
	t.Helper()
	report := Run(t.Context(), settings, limit, now)
	for _, f := range report.Findings {
		if (f.Outcome == diagnosis.OK) != (f.Mend == "") {
			t.Errorf("a finding has a mend unless it is ok, but: %+v", f)
		}
	}
	return examined{report, t}
}

func (e examined) text() string {
	var text strings.Builder
	must(e.t, e.WriteText(&text, false))
	return text.String()
}

// want looks for a finding with these words in it, and with exactly these names if any are given.
func (e examined) want(outcome diagnosis.Outcome, check, words string, names ...string) {
	e.t.Helper()
	if !slices.ContainsFunc(e.Findings, func(f diagnosis.Finding) bool {
		return f.Outcome == outcome && f.Check == check && strings.Contains(f.Subject+": "+f.Detail+"; "+f.Mend, words) &&
			(names == nil || slices.Equal(f.Names, names))
	}) {
		e.t.Errorf("no %s finding of %s with %q and the names %v in:\n%s", outcome, check, words, names, e.text())
	}
}

func (e examined) wantCounts(failed, warnings int) {
	e.t.Helper()
	if e.Failed != failed || e.Warnings != warnings {
		e.t.Errorf("want %d failed and %d warnings, got:\n%s", failed, warnings, e.text())
	}
}
