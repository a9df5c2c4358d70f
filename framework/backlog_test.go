package framework

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheBacklogCountsTheTimeInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := subscribedTo(t, always(callKill, acceptAfter(3*time.Second)))
		for range 5 * laneWidth {
			r.Kill(TaskRef{TaskID: "task"})
		}
		for _, want := range []Backlog{{3 * laneWidth, "KILL", 8 * time.Second}, {}} {
			time.Sleep(8 * time.Second)
			if got := r.Backlog(); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	})
}
