package controller

import (
	"errors"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
)

func TestAPauseIsInTheStoreOnceAwaitSaveReturns(t *testing.T) {
	r := newRig(t)
	saved := r.openStore()
	r.start(saved)
	for range 10 {
		for _, paused := range []bool{true, false} {
			if paused {
				must(t, r.Do(t.Context(), pause))
			} else {
				must(t, r.Do(t.Context(), unpause))
			}
			must(t, r.AwaitSave(t.Context()))
			state, err := saved.Load(t.Context())
			must(t, err)
			want(t, "paused", state.Pools[0].Paused, paused)
		}
	}
}

func TestAWaiterHearsOfTheWriteThatBeganAfterIt(t *testing.T) {
	var w saveWatch
	outcome := make(chan error, 1)
	wait := func() { w.next = append(w.next, outcome) }
	full := errors.New("the disk is full")

	w.roundEnded(&grow.Changes{})
	wait()
	w.roundEnded(nil)
	w.ended(nil)
	w.roundEnded(&grow.Changes{IsPartial: true})
	w.ended(nil)
	w.roundEnded(&grow.Changes{})
	want(t, "early answers", len(outcome), 0)
	w.ended(full)
	wantError(t, "the write", <-outcome, full)

	wait()
	w.roundEnded(nil)
	wantError(t, "the rest before the next try", <-outcome, full)
}
