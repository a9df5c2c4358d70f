package slurm

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestRepliesOfSlurm2205(t *testing.T) {
	read := func(t *testing.T, route, name string) *rig {
		t.Helper()
		r := newRig(t, 38)
		r.answer(route, recorded(t, name))
		return r
	}
	for name, want := range recordedDemand {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, read(t, "jobs", name).demand(), map[string]hpcclient.Demand{"burst": want})
		})
	}
	for name, want := range recordedNodes {
		t.Run(name, func(t *testing.T) { wantEqual(t, read(t, "nodes", name).describeNodes("n1", "n2", "n3"), want) })
	}
}

func TestRepliesOfSlurm2411(t *testing.T) {
	for _, v := range []version{40, 42} {
		t.Run(v.String(), func(t *testing.T) {
			r := newRig(t, v)
			r.answer("diag", `{"statistics":{"req_time":{"set":true,"infinite":false,"number":1798720800}}}`)
			r.answer("jobs", recordedIn(t, v, "jobs-pending.json"))
			r.answer("partitions", recordedIn(t, v, "partitions.json"))
			r.answer("nodes", recordedIn(t, v, "nodes-draining-drained.json"))
			wantEqual(t, r.demand()["burst"], hpcclient.Demand{
				Jobs: shapes{
					{Count: 1, Cores: 4, GPUs: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 2, CoresPerTask: 2, GPUsPerNode: 1, MemoryPerNodeMB: 100},
					{Count: 1, Cores: 4, Nodes: 1, CoresPerNode: 1, Exclusive: true},
					oneCore(2),
				},
				Ignored: ignored{because(held, 1), because(overThrottle, 8)},
			})
			wantEqual(t, r.describeNodes("n1", "n2"), []string{"n1 draining healthy busy burst", "n2 offline healthy idle burst"})
		})
	}
}

func TestRepliesThatSlurmWebRecorded(t *testing.T) {
	const variable = "HPCPOOL_SLURM_REPLIES"
	if os.Getenv(variable) == "" {
		t.Skipf("set %s to a folder of Slurm-web's recordings: see CONTRIBUTING.md", variable)
	}
	serve := func(v version, route, name string) *rig {
		text, err := os.ReadFile(filepath.Join(os.Getenv(variable), v.String()+"-"+name))
		must(t, err)
		r := newRig(t, v)
		r.answer(route, string(text))
		return r
	}
	wantEqual(t, serve(41, "nodes", "node-idle.json").describeNodes("cn002"), []string{"cn002 online healthy idle"})
	wantEqual(t, serve(44, "nodes", "node-draining.json").describeNodes("cn1"), []string{"cn1 draining healthy busy"})
	// It was submitted with --ntasks 128, and its begin time has passed.
	wantEqual(t, serve(44, "jobs", "job-pending.json").demand(), map[string]hpcclient.Demand{
		"normal": {Jobs: shapes{{Count: 1, Cores: 128, Nodes: 1, CoresPerNode: 1, MemoryPerCoreMB: 512}}},
	})
}

func TestTheNewestVersionIsFoundOnceAndAgainAfterAnUpgrade(t *testing.T) {
	r := newRig(t, 40, 41, 42, 45)
	r.demand()
	r.demand()
	wantEqual(t, r.asked("ping"), []string{"GET v0.0.44/ping", "GET v0.0.43/ping", "GET v0.0.42/ping"})

	r.versions = []version{43}
	r.answer("jobs", list("jobs", job(1, "")))
	wantEqual(t, r.demand()["burst"].Jobs, shapes{oneCore(1)})
	wantEqual(t, r.asked("ping"), []string{"GET v0.0.44/ping", "GET v0.0.43/ping"})

	// The version in use survives this upgrade, so only the release shows it.
	r.versions = []version{43, 44}
	r.answer("jobs", `{"meta":{"slurm":{"release":"25.11.0"}},"jobs":[`+job(1, "")+`]}`)
	r.demand()
	wantEqual(t, r.asked("ping"), []string{"GET v0.0.44/ping"})
}

func TestAServerWithNoKnownVersionIsNamed(t *testing.T) {
	_, err := newRig(t, 37, 45).Demand(t.Context())
	wantError(t, err, "none of Slurm's API versions v0.0.38 to v0.0.44")
}

func TestARefusedTokenIsNotTakenForAMissingVersion(t *testing.T) {
	r := newRig(t, 38, 44)
	r.answer("ping", recordedIn(t, 42, "error-expired-token-jobs.http"))
	_, err := r.Demand(t.Context())
	wantError(t, err, "HTTP 511", "check the token")
	wantEqual(t, r.asked(""), []string{"GET v0.0.44/ping"})
}
