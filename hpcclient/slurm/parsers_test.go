package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestHostLists(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "n1": "n1", "head,n[08-10,12]": "head n08 n09 n10 n12", "r[1-2]n[1-2]-ib,x": "r1n1-ib r1n2-ib r2n1-ib r2n2-ib x",
	} {
		hosts, err := expandHosts(text)
		must(t, err)
		wantEqual(t, strings.Join(hosts, " "), want)
	}
	for _, text := range []string{"n[1-", "n[2-1]", "n[]", "n[a]", "n[0-999999999]", "a[1-999]b[1-999]"} {
		_, err := expandHosts(text)
		wantError(t, err, "is not a list of at most")
	}
}

func TestConstraints(t *testing.T) {
	for constraint, want := range map[string]bool{
		"": true, "a": true, "A": false, "a&b": true, "a,x": false, "x|b": true, "a|b&x": false, "x&a|b": true,
		"a&(x|b)": true, "[a*2&b*4]": true, "[x|y]": false, "(a": false, "a)": false,
	} {
		if got := satisfies([]string{"a", "b"}, constraint); got != want {
			t.Errorf("%q is met: %v, want %v", constraint, got, want)
		}
	}
}

func FuzzHostList(f *testing.F) {
	f.Add("head,rack[1-2]n[01-16,20]")
	f.Add("n[1-")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := expandHosts(text)
		if err != nil {
			return
		}
		if len(hosts) > mostHosts || slices.ContainsFunc(hosts, func(host string) bool { return host == "" || strings.ContainsAny(host, "[,") }) {
			t.Errorf("%q gave %.200q", text, strings.Join(hosts, " "))
		}
	})
}

func FuzzTaskList(f *testing.F) {
	f.Add("1,3,10-20:2%4", uint16(3), uint16(9), uint8(1))
	f.Add("1-5,7...", uint16(0), uint16(0), uint8(0))
	f.Fuzz(func(t *testing.T, text string, first, last uint16, gap uint8) {
		if count, ok := countTasks(text); ok != (count > 0) || count > largestCount {
			t.Errorf("%q gave %d, %v", text, count, ok)
		}
		want, step := 0, int(gap)+1
		for task := int(first); task <= int(last); task += step {
			want++
		}
		if count, _ := countTasks(fmt.Sprintf("%d-%d:%d", first, last, step)); count != want {
			t.Errorf("%d-%d:%d has %d tasks, want %d", first, last, step, count, want)
		}
	})
}

func FuzzConstraint(f *testing.F) {
	f.Add("a&(b|c)")
	f.Add("[a*2&b*4]")
	f.Fuzz(func(t *testing.T, constraint string) {
		if satisfies([]string{"a"}, constraint) && !satisfies([]string{"a", "b"}, constraint) {
			t.Errorf("one more feature fails %q", constraint)
		}
	})
}

func FuzzToken(f *testing.F) {
	f.Add([]byte("export SLURM_JWT=" + tokenOf(`{"sun":"root","exp":1798169900}`)))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if token, ok := parseToken(raw); ok && hideTokens(token.secret) != "(token)" {
			t.Errorf("%q would show in an error", token.secret)
		}
	})
}

func FuzzJobsReply(f *testing.F) {
	f.Add(recorded(f, "job-requeued.json"))
	f.Add(list("jobs", job(1, `"array_job_id":1,"array_task_string":"1-9%2","array_max_tasks":{"set":true,"number":2},"tres_per_task":"gres/gpu:a100=2"`)))
	f.Add(list("jobs", job(1, `"cpus":1e300,"node_count":2147483647,"minimum_cpus_per_node":99,"tres_per_node":"gres:gpu:99999999999"`)))
	f.Fuzz(func(t *testing.T, reply string) {
		var jobs []jobRecord
		_, err := decodeReply(strings.NewReader(reply), "jobs", eachRecord(func(j jobRecord) error {
			wanted, err := j.admit()
			if wanted {
				jobs = append(jobs, j)
			}
			return err
		}))
		if err != nil {
			return
		}
		demand := demandOf(jobs, site{served: map[string][]string{"burst": {"a100"}}, now: recordedAt}, (*jobRecord).pending)
		counted := 0
		for _, d := range demand {
			counted += len(d.Jobs) + len(d.Ignored)
			for _, j := range d.Jobs {
				if min(j.Count, j.Nodes, j.CoresPerNode) < 1 || j.Cores < max(j.Nodes, j.CoresPerNode) || j.GPUs < j.GPUsPerNode ||
					min(j.GPUsPerNode, j.MemoryPerNodeMB, j.MemoryPerCoreMB) < 0 || j.MaxNodes != 0 && j.MaxNodes < j.Nodes {
					t.Errorf("an impossible shape: %+v", j)
				}
			}
		}
		if waiting := slices.ContainsFunc(jobs, jobRecord.pending); waiting != (counted > 0) {
			t.Errorf("jobs wait: %v, but the demand is %+v", waiting, demand)
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add("SelectType = select/cons_tres\nSlurmUser = root(0)\n", "PartitionName=a NodeSets=b,c Nodes=(null)\n")
	f.Fuzz(func(t *testing.T, config, partitions string) {
		if settings, err := parseSettings(config, partitions); err == nil && (settings.SelectType == "" || strings.ContainsAny(settings.SlurmUser, " (\n")) {
			t.Errorf("got %+v", settings)
		}
	})
}
