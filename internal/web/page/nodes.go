package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

const (
	// returnedKept bounds the machines that are remembered though no longer held.
	returnedKept = 10_000
	// returnsPerSweep may come on top of those, since to forget any takes a look at every node.
	returnsPerSweep = 1000
	// mostUnsorted bounds the work that is left to the next reader.
	mostUnsorted = 2000
)

func returnedBy(life *eventlog.Life, moment time.Time) bool {
	return life.State == heartbeat.Closed && !life.End.After(moment)
}

// forgetReturned drops the returned machines that are too old or too many.
func (p *Page) forgetReturned(now time.Time) {
	var returned []*eventlog.Life
	for _, life := range p.nodes.Lives {
		if life.State == heartbeat.Closed {
			returned = append(returned, life)
		}
	}
	excess := len(returned) - returnedKept
	if excess > 0 {
		slices.SortFunc(returned, func(a, b *eventlog.Life) int { return a.End.Compare(b.End.Time) })
	}
	for i, life := range returned {
		if i < excess || returnedBy(life, now.Add(-retention)) {
			delete(p.nodes.Lives, eventlog.HostKey(life.Host))
			p.rows.remove(life)
		}
	}
	p.returns, p.sweptAt = 0, now
}

// rows has the lives by name, so that a row keeps its place while it is watched. It takes in changes in bulk.
type rows struct {
	sorted, unsorted []row
	gone             map[*eventlog.Life]bool
}

// row has its host's name at hand and in lower case, since a search goes through them all.
type row struct {
	*eventlog.Life
	hostKey string
}

func (r *rows) add(life *eventlog.Life) {
	r.unsorted = append(r.unsorted, row{life, eventlog.HostKey(life.Host)})
}

func (r *rows) remove(life *eventlog.Life) { r.gone[life] = true }

func (r *rows) keepUp() {
	if len(r.unsorted)+len(r.gone) > mostUnsorted {
		r.sort()
	}
}

// sort merges from the back, and compares only the new rows with the old.
func (r *rows) sort() {
	slices.SortFunc(r.unsorted, byName)
	end := len(r.sorted)
	r.sorted = append(r.sorted, r.unsorted...)
	for i, next := range slices.Backward(r.unsorted) {
		at, _ := slices.BinarySearchFunc(r.sorted[:end], next, byName)
		copy(r.sorted[at+i+1:], r.sorted[at:end])
		r.sorted[at+i], end = next, at
	}
	if r.unsorted = nil; len(r.gone) > 0 {
		r.sorted = slices.DeleteFunc(r.sorted, func(old row) bool { return r.gone[old.Life] })
		r.gone = map[*eventlog.Life]bool{}
	}
}

func byName(a, b row) int {
	if order := compareNames(a.Node, b.Node); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Host, b.Host))
}

// compareNames compares numbers by their values, so that cn99 sorts before cn100.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		x, restOfA := cutNumber(a)
		y, restOfB := cutNumber(b)
		if x == "" || y == "" {
			x, y, restOfA, restOfB = a[:1], b[:1], a[1:], b[1:]
		}
		if x != y {
			return cmp.Or(len(x)-len(y), strings.Compare(x, y))
		}
		a, b = restOfA, restOfB
	}
	return len(a) - len(b)
}

// cutNumber takes the digits off the start of text, and drops their leading zeros.
func cutNumber(text string) (number, rest string) {
	start, end := 0, 0
	for ; end < len(text) && '0' <= text[end] && text[end] <= '9'; end++ {
		if text[start] == '0' {
			start = end
		}
	}
	return text[start:end], text[end:]
}
