package slurm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// with adds members to a record.
func with(members, record string) string { return "{" + members + "," + record[1:] }

func (r *rig) entry(record string) *hpcclient.Node {
	r.t.Helper()
	r.answer("nodes", list("nodes", record))
	r.nodes.forget()
	nodes, err := r.Nodes(r.t.Context(), []string{"n1"})
	must(r.t, err)
	return &nodes[0]
}

func TestANodesSizeIsWhatJobsCanUse(t *testing.T) {
	for members, want := range map[string]hpcclient.Size{
		`"cpus":8,"sockets":1,"cores":4,"threads":2,"real_memory":4000,"specialized_memory":500`: {Cores: 8, MemoryMB: 3500, CoreUnit: 2},
		`"cpus":4,"effective_cpus":3,"sockets":1,"cores":4,"threads":2,"real_memory":4000`:       {Cores: 3, MemoryMB: 4000, CoreUnit: 1},
		`"cpus":2,"sockets":2,"cores":1,"gres":"gpu:a100:2(S:0,1),shard:8,gpu:3090:1,gpu:4"`:     {Cores: 2, GPUs: 7, CoreUnit: 1},
	} {
		wantEqual(t, newRig(t, 42).entry(with(members, node("n1", "idle"))).Size, want)
	}
}

func TestADrainIsOursSlurmsOrAnAdministrators(t *testing.T) {
	for _, c := range []struct{ state, reason, fault, drainedFor string }{
		{"idle DRAIN", "", "", ""},
		{"idle DRAIN", drain.reason, "", ""},
		{"down DRAIN", drain.reason + " : Not responding", "", ""},
		{"down", "Not responding", "", ""},
		{"idle", "bad disk", "", ""},
		{"idle DRAIN", "Prolog error", "`Prolog error`", ""},
		{"idle DRAIN", "Kill task failed (JobId=4 StepId=0)", "`Kill task failed (JobId=4 StepId=0)`", ""},
		{"down DRAIN", "Reboot ASAP : reboot issued", "`reboot issued`", ""},
		{"idle DRAIN", "Not responding to ssh", "", "`Not responding to ssh`"},
		{"idle DRAIN", "gres/gpu 2 is flaky", "", "`gres/gpu 2 is flaky`"},
		{"idle DRAIN", "bad disk", "", "`bad disk`"},
		{"down DRAIN", "bad disk : Not responding", "", "`bad disk`"},
		{"down", "repairs", "", ""},
		{"idle FAIL", "repairs", "", "`repairs`"},
	} {
		t.Run(c.state+" "+c.reason, func(t *testing.T) {
			r, state := newRig(t, 42), strings.Fields(c.state)
			entry := r.entry(with(fmt.Sprintf(`"reason":%q`, c.reason), node("n1", state[0], state[1:]...)))
			wantEqual(t, []string{entry.Fault, entry.DrainedFor}, []string{c.fault, c.drainedFor})
			wantEqual(t, r.resume(t.Context(), []string{"n1"}) != nil, c.fault+c.drainedFor != "")
			wantEqual(t, r.remove(t.Context(), []string{"n1"}) != nil, c.drainedFor != "" && entry.Health != hpcclient.Failed)
			if r.asked(""); c.drainedFor != "" {
				must(t, r.drain(t.Context(), []string{"n1"}))
				wantEqual(t, r.asked("^DELETE|RESUME|hpcpool"), nil)
			}
		})
	}
}

func TestAReservationHoldsItsNodesOnlyIfItIsMeantForThem(t *testing.T) {
	for _, c := range []struct {
		start, end  int64
		flags, want string
	}{{-60, 60, "MAINT", "`r`"}, {60, 120, "IGNORE_JOBS", "`r`"}, {60, 120, "MAINT", ""}, {-120, -60, "", ""}, {-60, 60, "PART_NODES", ""}} {
		r := newRig(t, 42)
		r.answer("reservations", list("reservations", fmt.Sprintf(`{"name":"r","node_list":"n[1-2]","flags":[%q],"start_time":%d,"end_time":%d}`,
			c.flags, recordedAt.Unix()+c.start, recordedAt.Unix()+c.end)))
		wantEqual(t, r.entry(node("n1", "idle")).Reservation, c.want)
		r.answer("reservations", status(500, "no"))
		wantEqual(t, r.entry(node("n1", "idle")).Reservation, c.want)
	}

	r := newRig(t, 42)
	r.answer("reservations", status(500, "no"))
	wantEqual(t, r.entry(node("n1", "idle", "RESERVED")).IsPinned(), true)
}

func TestANodeThatAJobNamesStaysOnRecord(t *testing.T) {
	for members, pinned := range map[string]bool{
		`"required_nodes":"n[1-2]"`: true, `"excluded_nodes":"n1"`: true, `"excluded_nodes":"n2"`: false,
		`"job_state":"RUNNING","nodes":"n2","excluded_nodes":"n1"`: false,
	} {
		r := newRig(t, 42)
		r.answer("jobs", list("jobs", job(1, members)))
		wantEqual(t, r.entry(node("n1", "idle", "DRAIN")).IsPinned(), pinned)
		wantEqual(t, r.remove(t.Context(), []string{"n1"}) != nil, pinned)
		wantEqual(t, r.asked("^DELETE") == nil, pinned)
	}
}
