package command_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/cli/doctor"
	"github.com/hpcpool/hpcpool/internal/config"
	_ "github.com/hpcpool/hpcpool/internal/daemon" // It registers the types.
	"github.com/hpcpool/hpcpool/internal/lab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// inSite goes to a folder in which the script is the program "head".
func inSite(t *testing.T, script string) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("head", []byte("#!/bin/sh\n"+script), 0o700))
}

func load(t *testing.T, args ...string) (*config.Settings, error) {
	t.Helper()
	must(t, os.WriteFile("site.yaml", []byte("head_type: command\nmesos: m1\nscript_path: worker.sh\nlisten: 'off'\nlog_max_size: 1MB\n"), 0o600))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := config.AddFlags(flags)
	must(t, flags.Parse(args))
	return source.LoadFileFirst([]string{"site.yaml"})
}

func mustLoad(t *testing.T, args ...string) *config.Settings {
	t.Helper()
	s, err := load(t, append(args, "--head-command", "head")...)
	must(t, err)
	return s
}

func TestAPoolFollowsItsGroupAndScript(t *testing.T) {
	inSite(t, "")
	for flags, want := range map[string][3]string{
		"":                               {"default", "", "bash worker.sh -groups default"},
		"--node-group GPU --headnode cm": {"gpu", "", "bash worker.sh -groups gpu -headnode cm"},
		"--demand-keys A,b --os linux":   {"a b", "linux", "bash worker.sh -groups a,b"},
		"--script-path /opt/worker":      {"default", "", "/opt/worker -groups default"},
		"--script-path W.PS1":            {"default", "windows_server", "powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File W.PS1 -groups default"},
	} {
		s := mustLoad(t, strings.Fields(flags)...)
		p := s.Policy.Pools[0]
		wantEqual(t, [3]string{strings.Join(p.DemandKeys, " "), p.OS, strings.Join(s.Setups[p.Name].Command.Args, " ")}, want)
		wantEqual(t, s.Policy.OwnerGroup, "")
		wantEqual(t, s.Warnings, nil)
	}
	wantEqual(t, mustLoad(t, "--head-url", "https://head").Warnings,
		[]string{"--head-url: it has no effect on a head command, which finds its queue by itself: leave it out"})
}

func TestAProgramThatCannotBeRunOrTrustedIsRefused(t *testing.T) {
	inSite(t, "")
	must(t, os.Mkdir("shared", 0o700))
	for name, mode := range map[string]os.FileMode{"text": 0o600, "open": 0o777, "shared/head": 0o700} {
		must(t, os.WriteFile(name, nil, mode))
		must(t, os.Chmod(name, mode))
	}
	must(t, os.Chmod("shared", 0o777))
	must(t, os.Symlink("open", "link"))
	for path, want := range map[string]string{
		"true":        "true does not exist",
		"head demand": "with no arguments",
		"text":        "text cannot be run (permission denied)",
		"shared":      "shared cannot be run (is a directory)",
		"open":        "others can change",
		"link":        "others can change",
		"shared/head": "others can change",
	} {
		if _, err := load(t, "--head-command", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := load(t); err == nil || !strings.HasPrefix(err.Error(), "--head-command: it is missing") {
		t.Errorf("with no program: %v", err)
	}

	s := mustLoad(t)
	must(t, s.CheckPermissions())
	must(t, os.Chmod("head", 0o777))
	if s.CheckPermissions() == nil {
		t.Error("a program that was opened to others passes")
	}
}

func TestAReloadCanChangeTheProgram(t *testing.T) {
	inSite(t, "")
	must(t, os.Link("head", "renamed"))
	next, err := load(t, "--head-command", "renamed")
	must(t, err)
	s := mustLoad(t)
	wantEqual(t, s.NeedsNewHead(next), true)
	wantEqual(t, len(s.NeedsRestart(next)), 0)
}

func TestDoctorShowsWhatItUnderstood(t *testing.T) {
	cluster, err := lab.Start(lab.Options{NoHead: true, Agents: append(lab.Machines("cn", 2, 8), lab.Agent{Host: "10.0.0.1", Cores: 8})})
	must(t, err)
	t.Cleanup(cluster.Close)
	for reply, phrases := range map[string][]string{
		`{"demand": {"Default": {"cores": 1.5, "sockets": 1, "jobs": [{"count": 2, "cores": 8, "nodes": 2, "gpus": 1, "memory_mb": 64, "exclusive": true}]}, "b": {"nodes": 0}},
		"nodes": []}`: {
			"head-demand default: 1.5 cores; 1 socket; 2 jobs of 8 cores and 1 GPU on 2 nodes with 64 MB, exclusive",
			"head-demand b: nothing waits", "it lists 0 of the lender's 2 machines", "unchecked  head-changes", "\n0 failures",
		},
		`{"demand": {"default": {"cpus": 1}}, "nodes": [{"name": "cn01", "phase": "up", "activity": "busy"}]}`: {
			"FAILED     head-demand: '", "unknown key `/demand/default/cpus`", "no health for cn01",
			"1 node: phase not known, health not known, busy", `with {"hosts": ["cn01"]} on standard input`,
		},
		`{"demand": {}, "nodes": [{"name": "hpcpool-no-such-host", "phase": "offline", "health": "failed", "activity": "idle"}]}`: {
			"which was made up", "\n1 failure",
		},
	} {
		inSite(t, "echo '"+reply+"'")
		var report strings.Builder
		must(t, doctor.Run(t.Context(), mustLoad(t, "--mesos", cluster.MesosURL), time.Minute, time.Now()).WriteText(&report, false))
		for _, phrase := range phrases {
			if !strings.Contains(report.String(), phrase) {
				t.Errorf("the report lacks %q:\n%s", phrase, &report)
			}
		}
	}
}
