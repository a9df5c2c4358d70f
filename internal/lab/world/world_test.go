package world

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTimersFireInOrderUntilClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w World
		var fired string
		after := func(delay time.Duration, mark string) *Timer { return w.After(delay, func() { fired += mark }) }
		w.Do(func() {
			after(2*time.Second, "c")
			after(time.Second, "x").Stop()
			after(2*time.Second, "d")
			after(time.Second, "b")
			after(0, "a")
			after(time.Minute, "y")
		})
		<-w.View(func() { fired += "|" })
		time.Sleep(2 * time.Second)
		w.Close()
		time.Sleep(time.Hour)
		if want := "a|bcd"; fired != want {
			t.Errorf("got %q, want %q", fired, want)
		}
	})
}
