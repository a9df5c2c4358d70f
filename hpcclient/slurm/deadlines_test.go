package slurm

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// ours is a time on this machine's clock, in seconds after [recordedAt].
func ours(seconds int64) time.Time { return time.Unix(theirs(seconds)-24*60*60, 0) }

func theirs(seconds int64) int64 { return recordedAt.Unix() + seconds }

func nameFor(node string, seconds int64) string {
	return fmt.Sprintf("hpcpool-%s-%d", node, ours(seconds).Unix())
}

func maintenance(name, nodes string, start int64) string {
	return fmt.Sprintf(`{"name":%q,"node_list":%q,"flags":["MAINT","IGNORE_JOBS"],"start_time":%d,"end_time":%d}`, name, nodes, theirs(start), theirs(1e6))
}

func deadlineOn(node string, seconds int64) string {
	return maintenance(nameFor(node, seconds), node, seconds)
}

func creation(node string, deadline, start int64) string {
	return fmt.Sprintf("create|reservation|ReservationName=%s|Nodes=%s|StartTime=uts%d|Duration=infinite|Users=root|Flags=MAINT,IGNORE_JOBS",
		nameFor(node, deadline), node, theirs(start))
}

func lifting(node string, seconds int64) string {
	return "delete|ReservationName=" + nameFor(node, seconds)
}

func (r *rig) order(step hpcclient.Step, names string, deadline time.Time) error {
	return r.Apply(r.t.Context(), hpcclient.Order{Step: step, Names: strings.Fields(names), Deadline: deadline})
}

func TestADeadlineIsAReservationOnSlurmsClock(t *testing.T) {
	for name, c := range map[string]struct {
		nodes    string
		deadline time.Time
		want     []string
	}{
		"new":      {"idle", ours(60), []string{creation("idle", 60, 60)}},
		"past":     {"idle", ours(-3600), []string{creation("idle", -3600, 0)}},
		"repeated": {"busy", ours(600), nil},
		"replaced": {"busy", ours(60), []string{creation("busy", 60, 60), lifting("busy", 600)}},
		"lifted":   {"busy idle absent", time.Time{}, []string{lifting("busy", 600)}},
		"of two":   {"draining", ours(600), []string{lifting("draining", 60)}},
	} {
		t.Run(name, func(t *testing.T) {
			r, runs := changeable(t, 42), fakeScontrol(t, "")
			r.answer("reservations", list("reservations", deadlineOn("busy", 600), deadlineOn("draining", 60), deadlineOn("draining", 600),
				deadlineOn("theirs", 600), maintenance("repairs", "busy", 600), maintenance(nameFor("busy", 900), "busy,idle", 900)))
			must(t, r.order(hpcclient.SetDeadline, c.nodes, c.deadline))
			wantEqual(t, runs(), c.want)
		})
	}
}

func TestADeadlineThatCannotBeSetIsAnErrorAndLeavesTheOldOne(t *testing.T) {
	r, runs := changeable(t, 42), fakeScontrol(t, "Error creating the reservation: Invalid user id")
	r.answer("reservations", list("reservations", deadlineOn("busy", 600)))
	wantError(t, r.order(hpcclient.SetDeadline, "busy", ours(60)), "`busy` cannot be given a deadline", "use a token of root")
	wantError(t, r.order(hpcclient.SetDeadline, "static", ours(60)), "is left alone")
	wantError(t, r.order(hpcclient.SetDeadline, "absent", ours(60)), "is not listed")
	wantError(t, r.order(hpcclient.SetDeadline, "idle", time.Unix(-1, 0)), "out of range")
	wantEqual(t, runs(), []string{creation("busy", 60, 60)})

	r.config.Scontrol = filepath.Join(t.TempDir(), "absent")
	wantError(t, r.order(hpcclient.SetDeadline, "idle", ours(60)), "cannot be given a deadline", "install Slurm's client programs")
	must(t, r.order(hpcclient.SetDeadline, "idle", time.Time{}))
}

func TestANodeIsDeletedOnlyOnceItsDeadlineIsLifted(t *testing.T) {
	for complaint, deleted := range map[string]bool{"": true, "Requested reservation is invalid": true, "Unable to contact slurm controller": false} {
		r, runs := changeable(t, 42), fakeScontrol(t, complaint)
		r.answer("reservations", list("reservations", deadlineOn("drained", -60)))
		wantEqual(t, r.order(hpcclient.Remove, "down drained", time.Time{}) == nil, deleted)
		wantEqual(t, runs(), []string{lifting("drained", -60)})
		want := []string{"DELETE v0.0.42/node/down"}
		if deleted {
			want = append(want, "DELETE v0.0.42/node/drained")
		}
		wantEqual(t, r.asked("^DELETE"), want)
	}

	r := changeable(t, 42)
	r.answer("reservations", status(500, "no"))
	wantError(t, r.order(hpcclient.Remove, "drained", time.Time{}), "may have a reservation")
	wantEqual(t, r.asked("^DELETE"), nil)
}

func TestAnyOrderLiftsTheDeadlineOfANodeThatSomeoneDeleted(t *testing.T) {
	for _, nodes := range []string{"gone", ""} {
		r, runs := changeable(t, 42), fakeScontrol(t, "")
		r.answer("reservations", list("reservations", maintenance(nameFor("gone", 60), nodes, 60), deadlineOn("busy", 60), maintenance("repairs", "gone", 60)))
		r.describeNodes("gone", "busy")
		wantEqual(t, runs(), nil)
		must(t, r.order(hpcclient.Resume, "idle", time.Time{}))
		wantEqual(t, runs(), []string{lifting("gone", 60)})
	}
}

func TestADeadlineIsEchoedAndPinsNothing(t *testing.T) {
	begun := node("n1", "idle", "RESERVED", "MAINTENANCE")
	for name, c := range map[string]struct {
		node         string
		reservations []string
		deadline     time.Time
		pinned       bool
	}{
		"to come":               {node("n1", "allocated"), []string{deadlineOn("n1", 60), deadlineOn("n2", 30)}, ours(60), false},
		"begun":                 {begun, []string{deadlineOn("n1", -60)}, ours(-60), false},
		"half replaced":         {node("n1", "idle"), []string{deadlineOn("n1", 90), deadlineOn("n1", 60), deadlineOn("n1", 120)}, ours(60), false},
		"in another's too":      {begun, []string{deadlineOn("n1", -60), maintenance("repairs", "n[1-2]", -60)}, ours(-60), true},
		"in a partition's too":  {begun, []string{deadlineOn("n1", -60), strings.Replace(maintenance("all", "n1", -60), "MAINT", "PART_NODES", 1)}, ours(-60), true},
		"named like a deadline": {begun, []string{maintenance(nameFor("n1", -60), "n[1-2]", -60)}, time.Time{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 42)
			r.answer("reservations", list("reservations", c.reservations...))
			entry := r.entry(c.node)
			wantEqual(t, entry.Deadline, c.deadline)
			wantEqual(t, entry.IsPinned(), c.pinned)
		})
	}
}

func TestADeadlineThatNoReadOfNodesHasSeenIsLiftedToo(t *testing.T) {
	r, runs := changeable(t, 42), fakeScontrol(t, "")
	r.describeNodes("busy")
	r.answer("reservations", list("reservations", deadlineOn("busy", 60)))
	must(t, r.order(hpcclient.SetDeadline, "busy", ours(60)))
	r.answer("nodes", list("nodes", node("idle", "idle")))
	must(t, r.order(hpcclient.Resume, "idle", time.Time{}))
	wantEqual(t, runs(), []string{lifting("busy", 60)})
}
