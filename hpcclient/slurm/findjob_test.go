package slurm

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestAJobIsFoundInTheLastQueueUnderEachFormOfItsID(t *testing.T) {
	r := newRig(t, 42)
	if _, err := r.FindJob(t.Context(), "1"); err == nil || errors.Is(err, hpcclient.ErrNoSuchJob) {
		t.Errorf("before the first read, got %v", err)
	}
	r.answer("jobs", list("jobs",
		job(1, ""), job(2, ""), job(3, `"priority":0,"state_reason":"JobHeldUser"`), started(4, "n[1-2]", ""),
		job(5, `"array_job_id":5,"array_task_string":"2-8:2"`), started(9, "n3", `"array_job_id":5,"array_task_id":0`),
		job(10, `"het_job_id":10`), job(11, `"het_job_id":10,"cpus":4`)))
	whole := r.demand()["burst"]
	wantEqual(t, []string{whole.Jobs[0].ID, whole.Ignored[0].Example}, []string{"1", "3"})

	for id, want := range map[string]string{
		"2": "[] Resources 1 0", "3": "[] JobHeldUser 0 1", "4": "[n[1-2]]  0 0",
		"5": "[n3] Resources 4 0", "5_[2-8]": "[n3] Resources 4 0", "5_0": "[n3]  0 0", "5_4": "[] Resources 4 0",
		"10": "[] Resources 5 0", "10+1": "[] Resources 4 0",
	} {
		report, err := r.FindJob(t.Context(), id)
		cores := 0
		for _, shape := range report.Demand["burst"].Jobs {
			cores += shape.Count * shape.Cores
		}
		if got := fmt.Sprint(report.RunsOn, " ", report.Reason, " ", cores, len(report.Demand["burst"].Ignored)); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", id, got, err, want)
		}
	}
	for _, id := range []string{"0", "6", "5_3", "10+2", "-1", "1 2", "job", "99999999999999999999"} {
		if _, err := r.FindJob(t.Context(), id); !errors.Is(err, hpcclient.ErrNoSuchJob) {
			t.Errorf("%s gives %v", id, err)
		}
	}
}
