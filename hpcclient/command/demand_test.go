package command

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type demand = map[string]hpcclient.Demand

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want %q", err, phrase)
	}
}

var soundDemands = map[string]demand{
	`{"demand": {"default": {"cores": 12}}}`:                   {"default": {Cores: 12}},
	"\uFEFF {\"demand\": {}, \"took\": [1]}\r\n":               {},
	`{"demand": {"a": {"cores": 0}, "b": {"jobs": []}}}`:       {"a": {}, "b": {}},
	`{"demand": {"GPU": {"nodes": 1.5, "sockets": 2e0}}}`:      {"gpu": {Nodes: 1.5, Sockets: 2}},
	`{"demand": {"GPU": {"cores": 1}, "gpu": {"cores": 2}}}`:   {"gpu": {Cores: 3}},
	`{"demand": {"a": {"jobs": [{"count": 0, "cores": 99}]}}}`: {"a": {}},
	`{"demand": {"a": {"cores": 1, "jobs": [{"nodes": 4}, {"count": 3.0, "cores": 7.5, "gpus": 1, "memory_mb": 512, "exclusive": true}, {"nodes": 4, "count": 2}]}}}`: {
		"a": {Cores: 1, Jobs: []hpcclient.Job{
			{Count: 3, Cores: 4, Nodes: 4, MaxNodes: 4},
			{Count: 3, Cores: 8, Nodes: 1, MaxNodes: 1, GPUs: 1, MemoryPerNodeMB: 512, Exclusive: true},
		}},
	},
}

func TestDemandIsRead(t *testing.T) {
	for output, want := range soundDemands {
		got, err := parseDemand([]byte(output))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", output, err, diff)
		}
	}
}

func TestDemandThatIsNotUnderstoodIsNotZero(t *testing.T) {
	const notAmount = "at `/demand/a/cores` that is not a number from 0 to 1000000000"
	for output, phrase := range map[string]string{
		" \n":                               "printed nothing",
		`{}`:                                `no "demand" object`,
		`null`:                              `no "demand" object`,
		`{"demand": null}`:                  `no "demand" object`,
		`{"Demand": {}}`:                    `no "demand" object`,
		`{"demnad": {"a": {"cores": 1}}}`:   `no "demand" object`,
		`[]`:                                "`[]`, which is not a JSON object",
		`{"demand": []}`:                    "wrong type at `/demand`",
		`{"demand": {"a": 3}}`:              "wrong type at `/demand/a`",
		`{"demand": {"a": {}}}`:             "no amount for the group `a`",
		`{"demand": {"a": null}}`:           "no amount for the group `a`",
		`{"demand": {"": {"cores": 1}}}`:    "whose name does not have 1 to 255 bytes",
		`{"demand": {"a": {"cpus": 1}}}`:    "unknown key `/demand/a/cpus`",
		`{"demand": {"a": {"jobs": 3}}}`:    "wrong type at `/demand/a/jobs`",
		`{"demand": {"a": {"jobs": null}}}`: "wrong type at `/demand/a/jobs`",

		`{"demand": {"a": {"cores": null, "nodes": 0}}}`: notAmount,
		`{"demand": {"a": {"cores": -1}}}`:               notAmount,
		`{"demand": {"a": {"cores": "1"}}}`:              notAmount,
		`{"demand": {"a": {"cores": 1e999}}}`:            notAmount,
		`{"demand": {"a": {"cores": 1000000001}}}`:       notAmount,
		`{"demand": {"a": {"jobs": [null]}}}`:            "wrong type at `/demand/a/jobs/0`",
		`{"demand": {"a": {"jobs": [{"count": null}]}}}`: "at `/demand/a/jobs/0/count` that is not a number",
		`{"demand": {"a": {"jobs": [{"memory": 1}]}}}`:   "unknown key `/demand/a/jobs/0/memory`",
		`{"demand": {"a": {"cores": 1, "cores": 0}}}`:    "the key `/demand/a/cores` twice",

		`{"demand": {"a": {"cores": }}}`:      "not one JSON value, at byte 28",
		`{"demand": {"a": {"cores": NaN}}}`:   "not one JSON value",
		`{"demand": {"a"`:                     "ends too soon",
		"{\"demand\": {}}\n\x1b[1mbye":        "at byte 16: `[1mbye`",
		`{"demand": {}} {"demand": {}}`:       "not one JSON value",
		"12 jobs\n{\"demand\": {}}":           "not one JSON value, at byte 4: `12 jobs",
		"{\"demand\": {\"\xff\": {}}}":        "not one JSON value",
		strings.Repeat(`{"demand":`, 100_000): "not one JSON value",
	} {
		got, err := parseDemand([]byte(output))
		if wantError(t, err, phrase); got != nil {
			t.Errorf("%.80s gave %v", output, got)
		}
	}
}

func wantPlain(t *testing.T, err error) {
	t.Helper()
	if text := err.Error(); len(text) > 2500 || oneLine([]byte(text)) != text {
		t.Errorf("the error is not short and plain: %q", text)
	}
}

func FuzzDemand(f *testing.F) {
	for output := range soundDemands {
		f.Add([]byte(output))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		got, err := parseDemand(output)
		if err != nil {
			wantPlain(t, err)
		}
		for key, d := range got {
			if key != strings.ToLower(key) || !(min(d.Cores, d.Nodes, d.Sockets) >= 0) {
				t.Errorf("%q has %+v", key, d)
			}
			for _, job := range d.Jobs {
				if min(job.Count, job.Cores, job.Nodes) < 1 || min(job.GPUs, job.MemoryPerNodeMB) < 0 {
					t.Errorf("%q has %+v", key, job)
				}
			}
		}
	})
}
