package review

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// hostsShown is how many failing hosts the text lists. The JSON has them all.
const hostsShown = 10

const zonedTime = time.DateTime + " MST"

// LifeText tells a life for people.
func LifeText(l *eventlog.Life, zone *time.Location) string {
	subject := fmt.Sprintf("%s (%s, %d cores) in pool %s, task %s", l.Node, l.Host, l.Cores, l.Pool, l.TaskID)
	if l.TaskID == "" {
		subject = fmt.Sprintf("%s (%s) in pool %s, an entry left on the head", l.Node, l.Host, l.Pool)
	}
	var rows [][]string
	for i, step := range l.Steps {
		if i == eventlog.FirstSteps && l.StepsLeftOut > 0 {
			rows = append(rows, []string{"...", "", "", "", fmt.Sprintf("%d lines are left out; --node shows them", l.StepsLeftOut)})
		}
		what, stayed := "  "+step.What(), ""
		if step.Event == grow.Transition {
			what = string(step.To)
		}
		if step.Seconds != nil {
			stayed = span(*step.Seconds)
		}
		rows = append(rows, []string{step.Time.In(zone).Format(time.DateTime), what, stayed, string(step.Reason), step.Why()})
		for _, quoted := range plain.Quoted(step.Output) {
			rows = append(rows, []string{"", "", "", "", quoted})
		}
	}
	return plain.Line(subject) + "\n" + table("  ", rows) + "  " + plain.Line(outcome(l)) + "\n"
}

func outcome(l *eventlog.Life) string {
	var parts []string
	for _, state := range []heartbeat.State{heartbeat.Provisioning, heartbeat.Running, heartbeat.Draining, heartbeat.Closing} {
		if seconds, ok := l.SecondsInState[state]; ok {
			parts = append(parts, string(state)+" "+span(seconds))
		}
	}
	text := "In all " + span(l.End.Sub(l.Start.Time).Seconds())
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	text += "."
	if l.DiedBusy {
		text += " It was busy when it died."
	}
	if l.BeganBeforeLog {
		text += " It began before the log did, and the time before is not counted."
	}
	if l.State != heartbeat.Closed {
		text += " The log last shows it " + cmp.Or(string(l.State), "held") + "."
	}
	return text
}

// Text tells the report for people.
func (r Report) Text(zone *time.Location) string {
	if r.Start == nil {
		return "The log has nothing from that time.\n"
	}
	text := fmt.Sprintf("From %s to %s (%s)\n",
		r.Start.In(zone).Format(zonedTime), r.End.In(zone).Format(zonedTime), span(r.End.Sub(r.Start.Time).Seconds()))
	if r.Coverage.isPartial() {
		text += r.Coverage.Sentence() + "\n"
	}

	rows := [][]string{{"POOL", "NODE-HOURS HELD", "NOT OBSERVED", "IDLE", "BORROWED", "FAILED", "JOINED", "TIME TO JOIN: MEDIAN", "95TH", "WORST"}}
	for _, pool := range r.Pools {
		rows = append(rows, pool.row())
	}
	if len(r.Pools) != 1 {
		rows = append(rows, r.Total.row())
	}
	return text + "\n" + table("", rows) + r.failures() + `
Held is from launch to closed, also while no controller ran. Idle is nodes that had
joined and had no job, as a share of the time in which the nodes were observed.
`
}

func (u Usage) row() []string {
	idle, unobserved := "-", fmt.Sprintf("%.2f", u.NodeHoursNotObserved)
	if u.IdlePercent != nil {
		idle = fmt.Sprintf("%.2f (%.0f%%)", *u.NodeHoursIdle, *u.IdlePercent)
	}
	if u.NodeHoursHeld > 0 {
		unobserved += fmt.Sprintf(" (%.0f%%)", 100*u.NodeHoursNotObserved/u.NodeHoursHeld)
	}
	row := []string{cmp.Or(u.Pool, "(all)"), fmt.Sprintf("%.2f", u.NodeHoursHeld), unobserved, idle, strconv.Itoa(u.Borrowed), strconv.Itoa(u.Failed)}
	if join := u.TimeToJoin; join != nil {
		return append(row, strconv.Itoa(join.Count), span(join.MedianSeconds), span(join.P95Seconds), span(join.WorstSeconds))
	}
	return append(row, "0", "-", "-", "-")
}

func (r Report) failures() string {
	var text string
	if len(r.FailuresByCause) > 0 {
		var byCause [][]string
		for _, cause := range r.FailuresByCause {
			byCause = append(byCause, []string{strconv.Itoa(cause.Count), string(cause.Reason), eventlog.Meaning(cause.Reason)})
		}
		text = "\nFailures by cause\n" + table("  ", byCause) + "\nFailures by host\n" + hostTable(r.FailuresByHost)
	}
	if len(r.DiedBusyByHost) > 0 {
		text += "\nNodes that were busy when they died\n" + hostTable(r.DiedBusyByHost)
	}
	return cmp.Or(text, "\nNo node failed.\n")
}

func hostTable(hosts []HostCount) string {
	var rows [][]string
	for _, host := range hosts[:min(len(hosts), hostsShown)] {
		var causes []string
		for _, cause := range host.Causes {
			causes = append(causes, fmt.Sprintf("%d %s", cause.Count, cause.Reason))
		}
		rows = append(rows, []string{strconv.Itoa(host.Count), host.Host, strings.Join(causes, ", ")})
	}
	text := table("  ", rows)
	if more := len(hosts) - hostsShown; more > 0 {
		text += fmt.Sprintf("  and %d more; --json lists them all\n", more)
	}
	return text
}

func table(indent string, rows [][]string) string {
	return indent + strings.Join(plain.Table(rows), "\n"+indent) + "\n"
}

func span(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
