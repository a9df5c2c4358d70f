package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const sampleLogDir = "../../internal/eventlog/review/testdata/v1"

func runLogCommand(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&errOut)
	root.SetArgs(args)
	err = root.ExecuteContext(ctx)
	return out.String(), errOut.String(), err
}

func TestLogAnswers(t *testing.T) {
	for _, test := range []struct {
		args  string
		lines int
		want  string
	}{
		{"", 23, "declined 12 machines not-whole"},
		{"--node RENDER-FARM-NOD --reason setup_failed,idle", 1, `provisioning -> closing setup-failed`},
		{"--pool Default --since 2026-03-01T03:12:00Z --until 2026-03-01T03:12:04Z", 2, "running -> draining idle"},
		{"--pool gpu", 0, "hpcpool log: no line matches"},
		{"--timeline node-07 --since 2026-03-01T03:12:00Z", 10, "In all 1h12m0s: provisioning 4m0s, running 1h7m48s, draining 4s, closing 8s."},
		{"--timeline web-01", 0, "no life of web-01 matches"},
		{"--summary", 13, "default 1.22 0.00 (0%) 0.05 (4%) 2 1 1 4m0s 4m0s 4m0s"},
		{"--summary --since 2026-03-01T00:00:00Z --until 2026-04-01T00:00:00Z", 14, "The record covers 1h30m of the 31d asked for (0.2%)."},
		{"--summary --since 2027-01-01", 1, "nothing from that time"},
		{"--json --reason subscribed", 1, `{"v":1,"time":"2026-03-01T02:00:00.250Z",`},
		{"--json --timeline node-07.example.org", 1, `"seconds_in_state":{"closing":8,"draining":4,"provisioning":240,"running":4068}`},
		{"--json --summary", 1, `"total":{"node_hours_held":1.22,"node_hours_idle":0.05,"borrowed":2,"failed":1,`},
	} {
		stdout, stderr, err := runLogCommand(t.Context(), strings.Fields("log --state-dir "+sampleLogDir+" "+test.args)...)
		words := strings.Join(strings.Fields(stdout+stderr), " ")
		badJSON := strings.HasPrefix(test.args, "--json") && !json.Valid([]byte(stdout))
		if err != nil || badJSON || strings.Count(stdout, "\n") != test.lines || !strings.Contains(words, test.want) {
			t.Errorf("%s gave %v and\n%s%s", test.args, err, stdout, stderr)
		}
	}
}

// The first release wrote this log. Two nodes stayed idle through a stop of a minute and a crash.
func TestLogSumsUpWhatTheFirstReleaseWrote(t *testing.T) {
	stdout, stderr, err := runLogCommand(t.Context(), "log", "--summary", sampleLogDir+"/restarts.jsonl")
	if want := "default 0.07 0.06 (79%) 0.01 (92%) 2 0 2"; err != nil || stderr != "" || !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
		t.Errorf("got %v and\n%s%s", err, stdout, stderr)
	}
}

func TestLogDoesNotAddUpAFileAndItsCopy(t *testing.T) {
	original, copied := sampleLogDir+"/heartbeat.jsonl", t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(sampleLogDir)); err != nil {
		t.Fatal(err)
	}
	stdout, _, err := runLogCommand(t.Context(), "log", "--summary", original, filepath.Join(copied, "heartbeat.jsonl"))
	if exit, ok := errors.AsType[*exitError](err); !ok || exit.code != exitBadInput || !strings.Contains(err.Error(), "name only one") || stdout != "" {
		t.Errorf("got %v and %q", err, stdout)
	}
}

func TestLogRefusesBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"--reason idel":            "did you mean idle?",
		"--since 01/02/2026":       "ambiguous",
		"--summary --follow":       "choose one",
		"--follow --until 1h":      "leave out --until",
		"--summary --reason idle":  "leave out --reason",
		"--timeline a --node b":    "leave out --node",
		"--state-dir no-such-dir":  "give the controller's --state-dir",
		"log_test.go":              "no heartbeat log at log_test.go",
		"--follow log_test.go":     "only a state directory can be followed",
		"--summary no-such-file.x": "does not exist",
	} {
		wantBadInput(t, "log "+args, want)
	}
}

func wantBadInput(t *testing.T, line, want string) {
	t.Helper()
	stdout, _, err := runLogCommand(t.Context(), strings.Fields(line)...)
	if exit, ok := errors.AsType[*exitError](err); !ok || exit.code != exitBadInput || !strings.Contains(err.Error(), want) || stdout != "" {
		t.Errorf("%s gave %v and %q", line, err, stdout)
	}
}

func TestLogFollowsUntilInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const line = `{"v":1,"time":"2026-03-01T02:00:00.000Z","event":"notice","later_field":1}` + "\n"
		dir := t.TempDir()
		ctx, interrupt := context.WithTimeout(t.Context(), 3*time.Second)
		defer interrupt()
		time.AfterFunc(1100*time.Millisecond, func() {
			if err := os.WriteFile(filepath.Join(dir, "heartbeat.jsonl"), []byte("damage\n"+line+line[:20]), 0o600); err != nil {
				t.Error(err)
			}
		})
		stdout, stderr, err := runLogCommand(ctx, "log", "--follow", "--json", "--state-dir", dir)
		if err != nil || stdout != line || strings.Count(stderr, "skipped") != 1 {
			t.Errorf("got %v, %q and %q", err, stdout, stderr)
		}
	})
}

func TestLogCompletesReasons(t *testing.T) {
	stdout, _, err := runLogCommand(t.Context(), "__complete", "log", "--reason", "idle,setup")
	if err != nil || !strings.HasPrefix(stdout, "idle,setup-failed\t") {
		t.Errorf("got %v and %q", err, stdout)
	}
}
