package grow

import "time"

// never is later than any deadline.
var never = time.Unix(1<<40, 0)

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earlier takes a zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Backoff spaces the repeats of something that gets no answer. The zero value allows a try at once.
type Backoff struct {
	Tries int
	Next  time.Time
}

// Tried counts a try. The wait for the next doubles from first up to longest.
func (b *Backoff) Tried(now time.Time, first, longest time.Duration) {
	b.Next = now.Add(doubled(first, b.Tries, longest))
	b.Tries++
}

// doubled doubles first the given number of times, up to longest. It never
// returns less than first.
func doubled(first time.Duration, times int, longest time.Duration) time.Duration {
	wait := first
	for ; times > 0 && wait < longest; times-- {
		wait = min(2*wait, longest)
	}
	return wait
}
