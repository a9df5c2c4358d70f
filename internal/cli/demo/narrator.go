package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

const (
	columns = 100
	// backlog is how many plans may wait for a slow terminal.
	backlog = 1024
)

// narrator tells the heartbeat log's story in short. One goroutine does all its writing.
type narrator struct {
	out   io.Writer
	began time.Time
	tasks chan func()
	done  chan struct{}
	// declined has the pools and reasons already told.
	declined map[[2]string]bool
	// entered has the states of the transitions told, for the show to keep step with.
	entered chan heartbeat.State
}

func startNarrator(out io.Writer) *narrator {
	n := &narrator{
		out: out, began: time.Now(), tasks: make(chan func(), backlog), done: make(chan struct{}),
		declined: map[[2]string]bool{}, entered: make(chan heartbeat.State, backlog),
	}
	go func() {
		defer close(n.done)
		for task := range n.tasks {
			task()
		}
	}()
	return n
}

func (n *narrator) finish() {
	close(n.tasks)
	<-n.done
}

func (n *narrator) say(text string) { n.tasks <- func() { fmt.Fprintln(n.out, text) } }

// observe leaves a plan untold rather than hold up the controller. The log has it all.
func (n *narrator) observe(plan grow.Plan) {
	if len(plan.Events) == 0 {
		return
	}
	select {
	case n.tasks <- func() { n.tell(plan.Events) }:
	default:
	}
}

func (n *narrator) tell(events []grow.Event) {
	for _, event := range events {
		if what, why := n.words(event); what != "" {
			n.row(n.elapsed(event.Time), event.Pool, event.Node, what, why)
		}
		if event.Kind == grow.Transition {
			select {
			case n.entered <- event.To:
			default: // The show is over, and nobody listens.
			}
		}
	}
}

func (n *narrator) sayHeading() { n.tasks <- func() { n.row("TIME", "POOL", "WHO", "WHAT", "WHY") } }

func (n *narrator) sayOfJob(pool string, id int, what, why string) {
	at := n.elapsed(time.Now())
	n.tasks <- func() { n.row(at, pool, fmt.Sprint("job ", id), what, why) }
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
