package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

const (
	columns = 100
	// backlog is how many events may wait for a slow terminal.
	backlog = 1024
)

// narrator tells the heartbeat log's story in short. But for observe, its methods are for one goroutine.
type narrator struct {
	out    io.Writer
	began  time.Time
	events chan grow.Event
	// declined has the pools and reasons already told.
	declined map[[2]string]bool
}

func newNarrator(out io.Writer) *narrator {
	return &narrator{out: out, began: time.Now(), events: make(chan grow.Event, backlog), declined: map[[2]string]bool{}}
}

// observe leaves an event untold rather than hold up the controller. The log has it all.
func (n *narrator) observe(plan grow.Plan) {
	for _, event := range plan.Events {
		select {
		case n.events <- event:
		default:
		}
	}
}

// tellUntil returns once that many more nodes have entered the state, or when ctx ends.
func (n *narrator) tellUntil(ctx context.Context, count int, state heartbeat.State) error {
	for count > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-n.events:
			if what, why := n.words(event); what != "" {
				n.row(n.elapsed(event.Time), event.Pool, event.Node, what, why)
			}
			if event.Kind == grow.Transition && event.To == state {
				count--
			}
		}
	}
	return nil
}

// tell goes on until ctx ends.
func (n *narrator) tell(ctx context.Context) { _ = n.tellUntil(ctx, math.MaxInt, heartbeat.Closed) }

func (n *narrator) sayOfJob(pool string, id int, what, why string) {
	n.row(n.elapsed(time.Now()), pool, fmt.Sprint("job ", id), what, why)
}

func (n *narrator) elapsed(at time.Time) string {
	return fmt.Sprintf("%.1fs", at.Sub(n.began).Seconds())
}

func (n *narrator) row(at, pool, who, what, why string) {
	line := plain.Line(fmt.Sprintf("%6s  %-7s  %-5s  %-8s  %s", at, pool, who, what, why))
	fmt.Fprintln(n.out, strings.TrimRight(plain.Cut(line, columns), " "))
}

var verbs = map[heartbeat.State]string{
	heartbeat.Provisioning: "borrowed", heartbeat.Running: "online", heartbeat.Draining: "draining",
	heartbeat.Closing: "closing", heartbeat.Closed: "returned",
}

var unwanted = map[heartbeat.Reason]string{
	"wrong-os": "the Linux machines", "wrong-group": "the machines of another node group", "has-gpus": "the machines with GPUs",
}

// words are empty for what a newcomer can do without.
func (n *narrator) words(event grow.Event) (what, why string) {
	line := eventlog.LineOf(event)
	switch event.Kind {
	case grow.Transition:
		switch event.Reason {
		case "joined":
			return verbs[event.To], "it joined the cluster " + event.Detail
		case "drained":
			return verbs[event.To], "the head confirms that it has no job"
		}
		return verbs[event.To], cmp.Or(event.Detail, eventlog.Meaning(event.Reason))
	case grow.Declined:
		key := [2]string{event.Pool, string(event.Reason)}
		if event.Reason == "not-needed" || n.declined[key] {
			return "", ""
		}
		n.declined[key] = true
		return "declined", cmp.Or(unwanted[event.Reason], eventlog.Meaning(event.Reason))
	case grow.Raised, grow.Cleared:
		return string(event.Kind), string(event.Reason) + ": " + event.Detail
	case grow.Noticed:
		if event.Pool != "" || event.Host != "" || line.Level == eventlog.Warn {
			return "notice", line.Why()
		}
	case grow.Acted, grow.Activity:
	}
	return "", ""
}
