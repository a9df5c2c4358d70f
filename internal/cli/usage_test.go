package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUsageAnswers(t *testing.T) {
	for args, want := range map[string]string{
		"":               "POOL HELD BUSY IDLE BOOTING LEAVING NOT OBSERVED LAUNCHES FAILURES default 1.22 1.08 0.05 0.08 0.01 0.00 2 1 Core-hours",
		"--by Hosts":     "render-farm-node-12.example.org 0.64 0.00 0.00 0.53 0.11 0.00 (all) 19.84",
		"--by lease":     "(no lease) 1.22",
		"--by month":     "1.13 of the node-hours are estimates",
		"--csv":          "failures,estimated_node_hours default,1.220000,1.080000,0.050000,0.083333,",
		"--csv --by day": "hpcpool usage: The record covers all of that time.",
		"--json":         `"total":{"held_node_hours":1.22,"busy_node_hours":1.08,"idle_node_hours":0.05,`,

		"--since 2026-03-01T00:00:00Z --until 2026-04-01T00:00:00Z": "covers 1h30m of the 31d asked for (0.2%)",
		"--since 2026-04-01 --until 2026-05-01":                     "covers none of that time",
		"--until 2026-01-01":                                        "has nothing from that time",
		"--until 2026-01-01 --json":                                 `"rows":[]`,
	} {
		stdout, stderr, err := runLogCommand(t.Context(), strings.Fields("usage --state-dir "+sampleLogDir+" "+args)...)
		badJSON := strings.Contains(args, "--json") && !json.Valid([]byte(stdout))
		if words := strings.Join(strings.Fields(stdout+stderr), " "); err != nil || badJSON || !strings.Contains(words, want) {
			t.Errorf("%s gave %v and\n%s%s", args, err, stdout, stderr)
		}
	}
}

func TestUsageCountsAFileAndItsCopyOnce(t *testing.T) {
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(sampleLogDir)); err != nil {
		t.Fatal(err)
	}
	alone, _, _ := runLogCommand(t.Context(), "usage", copied)
	both, stderr, err := runLogCommand(t.Context(), "usage", sampleLogDir+"/heartbeat.jsonl", filepath.Join(copied, "heartbeat.jsonl"))
	if err != nil || both != alone || !strings.Contains(both, "1.22") || !strings.Contains(stderr, "are skipped") {
		t.Errorf("got %v and\n%s%s", err, both, stderr)
	}
}

func TestUsageRefusesBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"--by week":               "not one of pool, day, month, host and lease",
		"--csv --json":            "choose one",
		"--since 01/02/2026":      "ambiguous",
		"--since 1h --until 2h":   "is not after",
		"--state-dir no-such-dir": "give the controller's --state-dir",
		"usage_test.go":           "no heartbeat log at usage_test.go",
	} {
		wantBadInput(t, "usage "+args, want)
	}
}
