package page

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	spansKept = 40
	// returnedKept bounds the machines that are remembered though no longer held.
	returnedKept = 10_000
)

// unwatched is the state of a node while another controller may be the active one.
const unwatched heartbeat.State = "unknown"

// A span lasts until the next one begins.
type span struct {
	since  int64 // Unix milliseconds
	state  heartbeat.State
	reason heartbeat.Reason
	idle   bool
}

// track is one node's recent life. It has at least one span.
type track struct {
	name, host, pool string
	cores            int
	spans            []span

	sortKey, searchText string
	// sample is the number of the last sample that listed the node.
	sample int
	// unsampled means that the last span is from a transition, which does not tell idle from busy.
	unsampled bool
}

func (t *track) last() span { return t.spans[len(t.spans)-1] }

func (t *track) enter(next span) {
	if len(t.spans) > 0 {
		last := t.last()
		if next.state == last.state && next.idle == last.idle {
			return
		}
		next.since = max(next.since, last.since)
	}
	if len(t.spans) == spansKept {
		t.spans = slices.Delete(t.spans, 0, 1)
	}
	t.spans = append(t.spans, next)
}

// spansAfter leaves out the spans that ended before the moment.
func (t *track) spansAfter(moment int64) []span {
	spans := t.spans
	for len(spans) > 1 && spans[1].since <= moment {
		spans = spans[1:]
	}
	return spans
}

func (t *track) returnedBy(moment int64) bool {
	return t.last().state == heartbeat.Closed && t.last().since <= moment
}

// timeline is the tracks of the nodes that are held, or were lately.
type timeline struct {
	byName   map[string]*track
	tracks   []*track
	unsorted bool
	samples  int
}

func endsWatch(event grow.Event) bool { return event.Kind == grow.Noticed && event.Reason == "deposed" }

func (l *timeline) hear(event grow.Event) {
	at := event.Time.UnixMilli()
	if !endsWatch(event) {
		t := l.track(event.Node, event.Host, event.Pool, event.Cores)
		t.enter(span{since: at, state: event.To, reason: event.Reason})
		t.unsampled = true
		return
	}
	for _, t := range l.tracks {
		if t.last().state != heartbeat.Closed {
			t.enter(span{since: at, state: unwatched, reason: event.Reason})
		}
	}
}

func (l *timeline) track(name, host, pool string, cores int) *track {
	t := l.byName[name]
	if t == nil {
		t = &track{name: name, sortKey: naturalKey(name)}
		l.byName[name], l.tracks, l.unsorted = t, append(l.tracks, t), true
	}
	if t.searchText == "" || t.host != host {
		t.searchText = strings.ToLower(name + "\n" + host)
	}
	t.host, t.pool, t.cores = host, pool, cores
	return t
}

// reconcile adds what no transition tells: nodes from the saved state, whether
// a running node is idle, and nodes that left unseen.
func (l *timeline) reconcile(status grow.Status) {
	l.samples++
	at := status.Time.UnixMilli()
	for i := range status.Nodes {
		node := &status.Nodes[i]
		t := l.byName[node.Name]
		switch {
		case t == nil && node.State == heartbeat.Closed:
			continue
		case t != nil && t.last().since > at:
			// A transition has overtaken this status.
			continue
		}
		t = l.track(node.Name, node.Host, node.Pool, node.Cores)
		t.sample = l.samples
		t.follow(node, at)
	}
	for _, t := range l.tracks {
		if t.sample != l.samples && t.last().since < at {
			t.enter(span{since: at, state: heartbeat.Closed})
		}
	}
}

func (t *track) follow(node *grow.NodeStatus, at int64) {
	next := span{since: at, state: node.State, reason: node.Reason}
	next.idle = node.State == heartbeat.Running && node.Entry.Activity == hpcclient.Idle
	switch {
	case len(t.spans) == 0, t.last().state != node.State && t.last().state != unwatched:
		next.since = node.Since.UnixMilli()
	case t.unsampled && t.last().state == node.State:
		t.spans[len(t.spans)-1].idle = next.idle
	}
	t.unsampled = false
	t.enter(next)
}

// forget drops the returned machines that are too old or too many.
func (l *timeline) forget(now time.Time) {
	horizon := now.Add(-retention).UnixMilli()
	var returned []*track
	for _, t := range l.tracks {
		if t.last().state == heartbeat.Closed {
			returned = append(returned, t)
		}
	}
	excess := len(returned) - returnedKept
	if excess > 0 {
		slices.SortFunc(returned, func(a, b *track) int { return cmp.Compare(a.last().since, b.last().since) })
	}
	for i, t := range returned {
		if i < excess || t.returnedBy(horizon) {
			delete(l.byName, t.name)
		}
	}
	if len(l.tracks) > len(l.byName) {
		l.tracks = slices.DeleteFunc(l.tracks, func(t *track) bool { return l.byName[t.name] == nil })
	}
}

// inOrder sorts by name, so that a row keeps its place while it is watched.
func (l *timeline) inOrder() []*track {
	if l.unsorted {
		slices.SortFunc(l.tracks, func(a, b *track) int {
			return cmp.Or(cmp.Compare(a.sortKey, b.sortKey), cmp.Compare(a.name, b.name))
		})
		l.unsorted = false
	}
	return l.tracks
}

var number = regexp.MustCompile(`[0-9]+`)

// naturalKey pads numbers, so that cn99 sorts before cn100.
func naturalKey(name string) string {
	const width = 10
	return number.ReplaceAllStringFunc(name, func(digits string) string {
		return strings.Repeat("0", max(0, width-len(digits))) + digits
	})
}
