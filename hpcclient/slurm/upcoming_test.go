package slurm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type upcoming = []hpcclient.Upcoming

func beginning(seconds int64) string {
	return fmt.Sprintf(`"state_reason":"BeginTime","eligible_time":%d`, theirs(seconds))
}

func dependingOn(dependency string) string {
	return fmt.Sprintf(`"state_reason":"Dependency","dependency":%q`, dependency)
}

func TestAJobWithABeginTimeIsUpcoming(t *testing.T) {
	avoiding := oneCore(1)
	avoiding.Excluded = "n1,n2"
	wantEqual(t, demandFor(t,
		job(1, beginning(900)), job(2, beginning(60)), job(3, beginning(900)), job(4, beginning(70)+`,"excluded_nodes":"n[1-2]"`),
		job(5, beginning(80)+`,"array_job_id":5,"array_task_string":"1-9%3","array_max_tasks":3`), job(6, beginning(0)),
	), hpcclient.Demand{
		Jobs:     shapes{oneCore(1)},
		Upcoming: upcoming{{Job: oneCore(1), At: ours(60)}, {Job: avoiding, At: ours(70)}, {Job: oneCore(3), At: ours(80)}, {Job: oneCore(2), At: ours(900)}},
		Ignored:  ignored{because(notYetEligible, 13)},
	})
}

func TestAJobThatHasJustBeenSubmittedIsDemandThoughTheClockLags(t *testing.T) {
	wantEqual(t, demandFor(t, job(1, fmt.Sprint(`"eligible_time":`, theirs(1)))), hpcclient.Demand{Jobs: shapes{oneCore(1)}})
}

func TestAJobThatMachinesWouldNotStartThenIsNotUpcoming(t *testing.T) {
	for _, waiting := range []string{beginning(60), dependingOn("afterok:1(unfulfilled)")} {
		for _, members := range []string{
			`"priority":0`, `"state_reason":"JobHeldUser"`, `"state_reason":"DependencyNeverSatisfied"`, `"state_reason":"AssocGrpCpuLimit"`,
			`"time_limit":61`, `"features":"course"`, `"required_nodes":"login1"`, `"resv_name":"course"`,
		} {
			if got := demandFor(t, started(1, "n1", ""), job(2, waiting+","+members)); got.Upcoming != nil || len(got.Ignored) != 1 {
				t.Errorf("%s,%s gave %+v", waiting, members, got)
			}
		}
	}
}

func TestUpcomingWorkIsUnderThePartitionAndInTheReservationThatWouldServeIt(t *testing.T) {
	r := newRig(t, 42)
	r.answer("nodes", list("nodes", node("n1", "down")))
	r.answer("reservations", list("reservations", maintenance("course", "n1", 60)))
	r.answer("jobs", list("jobs", job(1, beginning(60)+`,"partition":"main,burst","resv_name":"course"`), job(2, beginning(59)+`,"resv_name":"course"`)))
	confined := oneCore(1)
	confined.Required = "n1"
	wantEqual(t, r.demand()["burst"].Upcoming, upcoming{{Job: confined, At: ours(60)}})
}

func TestADependentJobIsUpcomingIfItsWaitHasAKnownEnd(t *testing.T) {
	ending := func(seconds int64) string { return fmt.Sprintf(`"end_time":%d`, theirs(seconds)) }
	others := []string{
		started(1, "n1", ""), started(2, "n1", ending(900)), started(3, "n1", `"time_limit":null`), started(4, "n1", `"job_state":"SUSPENDED"`),
		job(5, ""), started(6, "n1", `"job_state":"COMPLETING",`+ending(-5)), started(7, "n1", ending(-5)),
		started(11, "n1", `"array_job_id":10,"array_task_id":0,`+ending(700)), started(10, "n1", `"array_job_id":10,"array_task_id":1`),
		started(21, "n1", `"array_job_id":20,"array_task_id":1`), job(20, `"array_job_id":20,"array_task_string":"0,2-9"`),
		started(30, "n1", `"het_job_id":30`), started(31, "n2", `"het_job_id":30,`+ending(800)),
	}
	const unknown = -1
	for dependency, seconds := range map[string]int64{
		"afterok:1(unfulfilled)": 540, "afternotok:1(unfulfilled)": 540, "afterok:30(unfulfilled)": 800, "after:1+10(unfulfilled)": 540,
		"afterany:2(unfulfilled),afterok:1(unfulfilled)":                  900,
		"afterok:2(unfulfilled)?afterok:1(unfulfilled)?afterok:7(failed)": 540,
		"afterok:1(unfulfilled),afterok:5(unfulfilled)":                   unknown,
		"afterok:10_*(unfulfilled)":                                       700, "aftercorr:10_*(unfulfilled)": 700, "afterok:10_1(unfulfilled)": 540, "afterok:20_1(unfulfilled)": 540,
		"afterok:20_*(unfulfilled)": unknown, "afterok:20_0(unfulfilled)": unknown,
		"afterok:6(unfulfilled)": 0, "afterok:8(unfulfilled)": 0, "afterok:7(unfulfilled)": 0, "after:3(unfulfilled)": 0,
		"afterok:3(unfulfilled)": unknown, "afterok:4(unfulfilled)": unknown, "afterok:5(unfulfilled)": unknown, "after:5+1(unfulfilled)": unknown,
		"afterok:6(failed)": unknown, "singleton(unfulfilled)": unknown, "afterok:67108865(unfulfilled)": unknown,
	} {
		t.Run(dependency, func(t *testing.T) {
			var want upcoming
			if seconds != unknown {
				want = upcoming{{Job: oneCore(1), At: ours(seconds), Dependent: true}}
			}
			wantEqual(t, demandFor(t, slices.Concat(others, []string{job(99, dependingOn(dependency))})...).Upcoming, want)
		})
	}
}

func TestOfABeginTimeAndADependencyTheLaterCounts(t *testing.T) {
	after := "," + dependingOn("afterok:1(unfulfilled)")
	wantEqual(t, demandFor(t, started(1, "n1", ""), job(2, beginning(60)+after), job(3, beginning(900)+after)).Upcoming,
		upcoming{{Job: oneCore(1), At: ours(540), Dependent: true}, {Job: oneCore(1), At: ours(900)}})
}

func TestOnlyTheSoonestOfVeryManyAreUpcoming(t *testing.T) {
	var jobs []string
	for i := range mostUpcoming + 1 {
		jobs = append(jobs, job(i+1, beginning(int64(mostUpcoming+1-i))))
	}
	got := demandFor(t, jobs...).Upcoming
	wantEqual(t, len(got), mostUpcoming)
	wantEqual(t, got[0].At, ours(1))
}

func FuzzDependency(f *testing.F) {
	f.Add("afterok:1(unfulfilled),after:2_*+10(unfulfilled)")
	f.Add("afterok:1_3(failed)?singleton(unfulfilled)")
	f.Fuzz(func(t *testing.T, dependency string) {
		const now = 100
		if at := (periods{{1, everyTask}: {50, 60}}).settledBy(dependency, now); at != 0 && at < now {
			t.Errorf("%q is settled at %d, which is past", dependency, at)
		}
	})
}
