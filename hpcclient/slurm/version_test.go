package slurm

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// inVersion rewrites a v0.0.38 recording with the types that Slurm's source gives a later version.
func inVersion(v version, reply string) string {
	replace := func(pattern, with string) { reply = regexp.MustCompile(pattern).ReplaceAllString(reply, with) }
	wrap := func(members string) {
		replace(`"(`+members+`)": (\d+)`, `"$1": {"set": true, "infinite": false, "number": $2}`)
		replace(`"(`+members+`)": null`, `"$1": {"set": false, "infinite": false, "number": 0}`)
	}
	if v >= 39 && strings.Contains(reply, `"jobs"`) {
		wrap("cpus|node_count|max_nodes|tasks|priority|array_job_id|array_max_tasks|minimum_cpus_per_node|memory_per_node|memory_per_cpu|time_limit")
		replace(`"shared": ("\w+")`, `"shared": [$1]`)
		replace(`"shared": null`, `"shared": []`)
	} else if v >= 39 {
		state := regexp.MustCompile(`"state": ("\w+"),\s*"state_flags": \[`)
		reply = state.ReplaceAllStringFunc(reply, func(text string) string {
			return `"state": [` + strings.ToUpper(state.FindStringSubmatch(text)[1]) + ","
		})
		replace(`"features": "(\w+),(\w+)"`, `"features": ["$1", "$2"]`)
		replace(`"features": ("\w+")`, `"features": [$1]`)
	}
	if v >= 40 {
		wrap("eligible_time|req_time")
		replace(`"job_state": ("\w+")`, `"job_state": [$1]`)
		replace(`"gres:gpu`, `"gres/gpu`)
	}
	return reply
}

func TestEveryVersionReadsAlike(t *testing.T) {
	for v := oldestVersion; v <= newestVersion; v++ {
		read := func(t *testing.T, route, name string) *rig {
			t.Helper()
			r, reply := newRig(t, v), inVersion(v, recorded(t, name))
			if v > oldestVersion && (reply == recorded(t, name) || strings.Contains(reply, `"state_flags"`)) {
				t.Fatal("the recording was not rewritten")
			}
			r.answer(route, reply)
			return r
		}
		for name, want := range recordedDemand {
			t.Run(v.String()+"/"+name, func(t *testing.T) {
				wantEqual(t, read(t, "jobs", name).demand(), map[string]hpcclient.Demand{"burst": want})
			})
		}
		for name, want := range recordedNodes {
			t.Run(v.String()+"/"+name, func(t *testing.T) { wantEqual(t, read(t, "nodes", name).describeNodes("n1", "n2", "n3"), want) })
		}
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
	r.answer("ping", status(511, `{"errors":[{"error":"Protocol authentication error","error_number":1007}]}`))
	_, err := r.Demand(t.Context())
	wantError(t, err, "HTTP 511", "check the token")
	wantEqual(t, r.asked(""), []string{"GET v0.0.44/ping"})
}
