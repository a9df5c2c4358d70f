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
	excess := len(returned) - returnedKept
	if excess > 0 {
		slices.SortFunc(returned, func(a, b *eventlog.Life) int { return a.End.Compare(b.End.Time) })
	}
	for i, life := range returned {
		if i < excess || returnedBy(life, now.Add(-retention)) {
			delete(p.nodes.Lives, eventlog.HostKey(life.Host))
			p.sorted = nil
		}
	}
}

// sortNodes goes by name, so that a row keeps its place while it is watched.
func (p *Page) sortNodes() {
	if len(p.sorted) != len(p.nodes.Lives) {
		p.sorted = slices.SortedFunc(maps.Values(p.nodes.Lives), func(a, b *eventlog.Life) int {
			return cmp.Or(compareNames(a.Node, b.Node), strings.Compare(a.Node, b.Node), strings.Compare(a.Host, b.Host))
		})
	}
}

// compareNames compares numbers by their values, so that cn99 sorts before cn100.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		inA, inB := leadingDigits(a), leadingDigits(b)
		if inA == 0 || inB == 0 {
			inA, inB = 1, 1
		}
		x, y := strings.TrimLeft(a[:inA-1], "0"), strings.TrimLeft(b[:inB-1], "0")
		if order := cmp.Or(len(x)-len(y), strings.Compare(x, y), cmp.Compare(a[inA-1], b[inB-1])); order != 0 {
			return order
		}
		a, b = a[inA:], b[inB:]
	}
	return len(a) - len(b)
}

func leadingDigits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }
