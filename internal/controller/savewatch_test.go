package controller

import (
	"errors"
	"testing"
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

	w.roundEnded(true)
	wait()
	w.roundEnded(false)
	w.ended(nil)
	w.roundEnded(true)
	want(t, "early answers", len(outcome), 0)
	w.ended(full)
	wantError(t, "the write", <-outcome, full)

	wait()
	w.roundEnded(false)
	wantError(t, "the rest before the next try", <-outcome, full)
}
