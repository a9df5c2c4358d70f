package daemon

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWrongTokensAreAllCountedInALineAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(chan string, 2000)
		r := &refusals{report: func(detail string) { lines <- detail }}
		for range 1000 {
			r.add("a")
		}
		time.Sleep(refusalsEvery + time.Second)
		r.add("b")
		r.add("c")
		time.Sleep(time.Hour)
		r.add("d")
		close(lines)
		var told []string
		for line := range lines {
			told = append(told, line)
		}
		want := []string{"1 request, the last from a", "999 requests, the last from a", "2 requests, the last from c", "1 request, the last from d"}
		if !slices.Equal(told, want) {
			t.Errorf("told %q", told)
		}
	})
}
