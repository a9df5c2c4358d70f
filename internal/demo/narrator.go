package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/explain"
	"github.com/hpcpool/hpcpool/internal/journal"
	"github.com/hpcpool/hpcpool/internal/plain"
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
}

func startNarrator(out io.Writer) *narrator {
	n := &narrator{out: out, began: time.Now(), tasks: make(chan func(), backlog), done: make(chan struct{}), declined: map[[2]string]bool{}}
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
		what, why := n.words(event)
		if what == "" {
			continue
		}
		line := []rune(plain.Line(fmt.Sprintf("%5.1fs  %-7s  %-5s  %-8s  %s", event.Time.Sub(n.began).Seconds(), event.Pool, event.Node, what, why)))
		if len(line) > columns {
			line = append(line[:columns-3], []rune("...")...)
		}
		fmt.Fprintln(n.out, string(line))
	}
}

var verbs = map[heartbeat.State]string{
	heartbeat.Provisioning: "borrowed", heartbeat.Running: "online", heartbeat.Draining: "draining",
	heartbeat.Closing: "closing", heartbeat.Closed: "returned",
}

var withoutSubject = strings.NewReplacer("the machine's ", "", "the machine ", "")

// words are empty for what a newcomer can do without.
func (n *narrator) words(event grow.Event) (what, why string) {
	line := journal.LineOf(event)
	switch event.Kind {
	case grow.Transition:
		if event.Reason == "joined" {
			return verbs[event.To], "it can take jobs, " + event.Detail
		}
		if event.To == heartbeat.Closing {
			return verbs[event.To], journal.Meaning(event.Reason)
		}
		return verbs[event.To], cmp.Or(event.Detail, journal.Meaning(event.Reason))
	case grow.Declined:
		key := [2]string{event.Pool, string(event.Reason)}
		if event.Reason == "not-needed" || n.declined[key] {
			return "", ""
		}
		n.declined[key] = true
		return "declined", explain.Counted(event.Count, "machine") + ": " + withoutSubject.Replace(journal.Meaning(event.Reason))
	case grow.Raised, grow.Cleared:
		return string(event.Kind), string(event.Reason) + ": " + event.Detail
	case grow.Noticed:
		if event.Pool != "" || event.Host != "" || line.Level == journal.Warn {
			return "notice", line.Why()
		}
	case grow.Acted:
	}
	return "", ""
}
