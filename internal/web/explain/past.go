package explain

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Returned explains, from its last life in the heartbeat log, a node that the
// controller has forgotten. Times are in the zone of now.
func Returned(life *eventlog.Life, from lender.Title, now time.Time) Section {
	v := View{Status: grow.Status{Time: now}, Lender: from}
	for _, step := range life.Steps {
		v.Past = append(v.Past, grow.Event{Time: step.Time.Time, Kind: step.Event, From: step.From, To: step.To, Reason: step.Reason, Detail: step.Detail, Output: step.Output})
	}
	s := newSection("node", life.Node)
	about := names{pool: life.Pool, node: life.Node, host: life.Host}

	s.says(OK, "%s was returned to %s at %s, as the heartbeat log shows", life.Node, from, v.ago(life.End.Time))
	held := units.Span(life.End.Sub(life.Start.Time))
	if life.BeganBeforeLog {
		held = "at least " + held
	}
	s.fact("It is %s, with %s; pool %s held it for %s", life.Host, units.Counted(life.Cores, "core"), life.Pool, held)
	v.describeDeparture(&s, "", about)
	s.remedy(about.fill(seeTimeline))
	return s
}

const seeTimeline = "'hpcpool log --timeline NODE' shows its whole life."

// describeDeparture says what made a node leave, which its later reasons do not.
func (v View) describeDeparture(s *Section, taskID string, about names) {
	for _, event := range slices.Backward(v.Past) {
		departs := event.From == heartbeat.Provisioning && event.To != heartbeat.Running || event.From == heartbeat.Running
		if event.Reason == grow.ReasonSetupOutput && event.TaskID == taskID {
			if s.Output = event.Output; s.Output == "" {
				s.fact("Of the setup's output, %s", bounded(event.Detail))
			}
		}
		if event.Kind == grow.Transition && event.TaskID == taskID && departs {
			s.fact("It began to leave at %s, because %s", v.clock(event.Time), plain.Join("; ", meaning(event.Reason), bounded(event.Detail)))
			s.remedy(v.remedy(event.Reason, about))
			return
		}
	}
}
