package cli

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	oneJobTrace = "submit,run_time,cores\n2026-03-02 05:00,3600,8\n2026-03-02 05:00,0,8\n"
	replaySite  = `client_cert: missing.pem
pools:
- name: day
  max_nodes: 0
  schedules: [{name: office, start: "0 8 * * *", duration: 8h, time_zone: Europe/Berlin, max_nodes: 8}]
- node_group: GPU
  min_gpus: 1
  idle_timeout: 20m
  constraint: [rack=r1]
`
)

// replayed runs the command in a new folder with jobs.csv and site.yaml, and returns its output and error together.
func replayed(t *testing.T, args string) (output string, code int) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("jobs.csv", []byte(oneJobTrace), 0o600), os.WriteFile("site.yaml", []byte(replaySite), 0o600)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	root := newRootCommand()
	root.SetIn(strings.NewReader(oneJobTrace))
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append([]string{"replay"}, strings.Fields(args)...))
	err := root.ExecuteContext(t.Context())
	if err == nil {
		return out.String(), 0
	}
	if exit := (*exitError)(nil); errors.As(err, &exit) {
		return out.String() + err.Error(), exit.code
	}
	return err.Error(), exitBadInput
}

func TestReplayJSON(t *testing.T) {
	output, code := replayed(t, "--max-nodes 128 --cores-per-node 4 --boot-time 360s --idle-timeout 180s --json -")
	const wanted = `{"jobs": 1, "mean_wait_seconds": 360, "median_wait_seconds": 360, "p95_wait_seconds": 360,
		"busy_node_hours": 2, "busy_core_hours": 8, "held_node_hours": 2.3, "launches": 2, "peak_nodes": 2, "killed_jobs": 0,
		"skipped_rows": 1, "skipped": [{"cause": "no-run-time", "rows": 1, "first_line": 3}]}`
	var got, want any
	if err := errors.Join(json.Unmarshal([]byte(output), &got), json.Unmarshal([]byte(wanted), &want)); err != nil || code != 0 {
		t.Fatalf("exit %d, %v: %s", code, err, output)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplayAnswers(t *testing.T) {
	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"jobs.csv", 0, "Skipped     1 row, at line 3: the run time is zero or missing"},
		{"jobs.csv", 0, "Columns     submit, run_time, cores\n"},
		{"--boot-time 60030ms jobs.csv", 0, "mean 60.1s,"},
		{"--config site.yaml --pool gpu --mesos m1 jobs.csv", 0, "mean 5m,"},
		{"--config site.yaml --pool day jobs.csv", 0, "give --time-zone"},
		{"--config site.yaml --pool day jobs.csv", 0, "mean 2h5m,"},
		{"--config site.yaml --pool day --time-zone Europe/Berlin jobs.csv", 0, "mean 3h5m,"},
		{"--config site.yaml --pool gpu --idle-timeout 1m jobs.csv", 0, "--idle-timeout has no effect, since pool gpu sets its own idle_timeout"},
		{"--config site.yaml --pool gpu --max-wait 5m jobs.csv", 0, "write these as idle_timeout and spare_nodes of pool gpu"},
		{"--config site.yaml --pool day --max-wait 1d jobs.csv", 0, "use these flags"},
		{"--sweep jobs.csv", 0, "Of 18 settings tried"},
		{"--max-wait 5m jobs.csv", 0, "\n  --idle-timeout 1m --spare-nodes 0\n"},
		{"--max-node-hours 9 --sweep-idle-timeouts 30s --sweep-spare-nodes 0 --json jobs.csv", 0, "\"recommended\": {\n    \"idle_timeout_seconds\": 30,"},
		{"--max-wait 1m jobs.csv", exitAttention, "No setting tried has a mean wait of at most 1m. The shortest mean wait is 5m"},
		{"--max-node-hours 1 --json jobs.csv", exitAttention, `"budget_met": false`},

		{"--config site.yaml jobs.csv", exitBadInput, "choose from day, gpu with --pool"},
		{"--pool gpu jobs.csv", exitBadInput, `there is no pool "gpu"`},
		{"--idle-timeout 180 jobs.csv", exitBadInput, "--idle-timeout: \"180\" is ambiguous"},
		{"--cores-per-node 0 jobs.csv", exitBadInput, "--cores-per-node must be"},
		{"--sweep-spare-nodes -1 jobs.csv", exitBadInput, "takes numbers from 0"},
		{"--max-node-hours NaN jobs.csv", exitBadInput, "must be more than 0"},
		{"--date-order american jobs.csv", exitBadInput, "write dmy, mdy or ymd"},
		{"--report jobs.csv jobs.csv", exitBadInput, "the trace itself"},
		{"--report nowhere/report.html jobs.csv", exitBadInput, "there is no folder nowhere"},
		{"site.yaml", exitBadInput, "site.yaml: it has neither"},
		{".", exitBadInput, "is a directory"},
	} {
		if output, code := replayed(t, test.args); code != test.code || !strings.Contains(output, test.want) {
			t.Errorf("%s: exit %d, want %d and %q:\n%s", test.args, code, test.code, test.want, output)
		}
	}
}

func TestReplayWritesAReportAndTakesVariables(t *testing.T) {
	t.Setenv("HPCPOOL_IDLE_TIMEOUT", "7m")
	t.Setenv("HPCPOOL_BOOT_TIME", "2m")
	output, _ := replayed(t, "--report report.html jobs.csv")
	page, err := os.ReadFile("report.html")
	if err != nil || !strings.Contains(string(page), "--idle-timeout 7m") || !strings.Contains(string(page), "2m to boot") {
		t.Errorf("%v\n%s\n%s", err, output, page)
	}
}

func TestReplayProgressStaysOnOneLine(t *testing.T) {
	var terminal, pipe strings.Builder
	replayProgress{&terminal, true}.show(1, 3)
	replayProgress{&pipe, false}.show(1, 3)
	if !strings.HasPrefix(terminal.String(), "\rSweeping [##########....................] 1 of 3 ") || pipe.Len() > 0 {
		t.Errorf("drew %q on a terminal and %q in a pipe", &terminal, &pipe)
	}
}
