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
	// ownerTrace fills the site for a day.
	ownerTrace = "submit,start,run_time,cores\n0,0,86400,64\n0,0,long,64\n"
	replaySite = `client_cert: missing.pem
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

// replayed runs the command in a new folder with these files, and returns its output and error together.
func replayed(t *testing.T, args string) (output string, code int) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("jobs.csv", []byte(oneJobTrace), 0o600), os.WriteFile("site.yaml", []byte(replaySite), 0o600),
		os.WriteFile("owner.csv", []byte(ownerTrace), 0o600), os.WriteFile("brief.csv", []byte("submit,run_time,cores\n0,1ms,1\n0,2ms,1\n"), 0o600)); err != nil {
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

		{"--lender-size 10 --lender-trace owner.csv --json jobs.csv", 0, `"lender_lacked_node_hours": 0.4,`},
		{"--lender-size 10 --json jobs.csv", 0, `"lender_lacked_node_hours": 0,`},
		{"--lender-size 10 --lender-trace owner.csv jobs.csv", 0, "leaves out rows of owner.csv: 1 from line 3"},
		{"--lender-size 10 --lender-trace - jobs.csv", 0, "standard input does not say when its jobs started"},
		{"--lender-size 10 --lender-trace owner.csv --keep-warm 1h --lender-headroom 2 jobs.csv", 0, "needs 100% on average, as in owner.csv; a headroom of 2 machines"},
		{"--lender-size 10 --lender-trace owner.csv --sweep jobs.csv", 0, "Of 36 settings tried, nothing beats these on both mean wait and node-hours lacked"},
		{"--lender-size 10 --sweep-keep-warm none,90m --sweep-idle-timeouts 1h,2h --sweep-spare-nodes 0 jobs.csv", 0, "Of 4 settings tried"},
		{"--sweep-keep-warm 1d --json jobs.csv", 0, "\"keep_warm_seconds\": 86400,\n      \"flags\": \"--idle-timeout 1m --spare-nodes 0 --keep-warm 1d\""},
		{"--keep-warm 1h --sweep-keep-warm none --max-wait 5m jobs.csv", 0, "use these flags, and turn keep-warm off"},
		{"--keep-warm 1h jobs.csv", 0, "is only a longer idle timeout"},
		{"--max-total-nodes 8 --max-node-age 1d jobs.csv", 0, "at most 8 nodes"},

		{"--lender-trace owner.csv jobs.csv", exitBadInput, "needs --lender-size"},
		{"--lender-size 0 jobs.csv", exitBadInput, "--lender-size must be from 1"},
		{"--lender-size 4 jobs.csv", exitBadInput, "raise --max-nodes, --lender-size,"},
		{"--lender-size 10 --lender-trace= jobs.csv", exitBadInput, "--lender-trace is empty"},
		{"--lender-size 10 --lender-trace site.yaml jobs.csv", exitBadInput, "--lender-trace: site.yaml: it has neither"},
		{"--lender-size 10 --lender-trace brief.csv jobs.csv", exitBadInput, "covers only 2ms"},
		{"--lender-size 10 --lender-trace - -", exitBadInput, "only one of the two"},
		{"--lender-size 10 --lender-trace owner.csv --report owner.csv jobs.csv", exitBadInput, "the trace itself"},
		{"--sweep-keep-warm 4 jobs.csv", exitBadInput, "--sweep-keep-warm: \"4\" is ambiguous"},
		{"--max-node-age 5m jobs.csv", exitBadInput, "before it has booted"},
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

func TestReplayReportsTheOwnersSide(t *testing.T) {
	t.Setenv("HPCPOOL_LENDER_SIZE", "10")
	output, _ := replayed(t, "--lender-trace owner.csv --sweep --report report.html jobs.csv")
	page, err := os.ReadFile("report.html")
	for _, want := range []string{"Node-hours lacked</dt><dd>0.40", "Idle node-hours that the owner lacked", "<th>Keep warm</th>", "<th>Lacked</th>", "<td>4h</td>"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q: %v\n%s", want, err, output)
		}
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
