package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// returnedKept bounds the machines that are remembered though no longer held.
const returnedKept = 10_000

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
	known, excess := len(p.nodes.Lives), len(returned)-returnedKept
	if excess > 0 {
		slices.SortFunc(returned, func(a, b *eventlog.Life) int { return a.End.Compare(b.End.Time) })
	}
	for i, life := range returned {
		if i < excess || returnedBy(life, now.Add(-retention)) {
			delete(p.nodes.Lives, eventlog.HostKey(life.Host))
		}
	}
	if len(p.nodes.Lives) < known {
		p.sorted = slices.DeleteFunc(p.sorted, func(host string) bool { return p.nodes.Lives[host] == nil })
	}
}

// sortNodes goes by name, so that a row keeps its place while it is watched.
func (p *Page) sortNodes() {
	if len(p.sorted) == len(p.nodes.Lives) {
		return
	}
	p.sorted = p.sorted[:0]
	for _, life := range slices.SortedFunc(maps.Values(p.nodes.Lives), byName) {
		p.sorted = append(p.sorted, eventlog.HostKey(life.Host))
	}
}

func byName(a, b *eventlog.Life) int {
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
