package config

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

var (
	cronTimes = kind[schedule.Cron]{label: "cron", show: schedule.Cron.String, parse: func(text string) (schedule.Cron, error) {
		return schedule.ParseCron(plain.Visible(text))
	}}
	timeZone = kind[*time.Location]{label: "zone", show: (*time.Location).String, parse: func(text string) (*time.Location, error) {
		return schedule.ParseZone(plain.Visible(text))
	}}
)

// window holds one item of a pool's schedules, as it is read.
type window struct{ schedule.Window }

func (w *window) table() []setting {
	const usual = "the pool's"
	table := []setting{
		{name: "name", target: into(&w.Name, word),
			help: "the window's name in logs and explanations; required"},
		{name: "start", target: into(&w.Start, cronTimes),
			help: "when the window opens; required"},
		{name: "end", target: into(&w.End, cronTimes),
			help: "when it closes; give this or duration"},
		{name: "duration", target: into(&w.Duration, duration(time.Minute)),
			help: "how long it stays open, by the wall clock"},
		{name: "time-zone", target: into(&w.Zone, timeZone), fallback: "Local",
			help: "IANA zone of start and end, such as Europe/Berlin; Local is this machine's"},
		{name: "min-nodes", target: optional(&w.MinNodes, number(0)), derived: usual,
			help: "nodes to keep while it is open"},
		{name: "max-nodes", target: optional(&w.MaxNodes, limit(0)), derived: usual,
			help: "most nodes to hold while it is open"},
		{name: "max-cores", target: optional(&w.MaxCores, limit(0)), derived: usual,
			help: "most cores to hold while it is open"},
		{name: "spare-nodes", target: optional(&w.Spares, number(0)), derived: usual,
			help: "idle nodes to keep while it is open"},
	}
	for i := range table {
		table[i].only = fileOnly
	}
	return table
}

// readSchedule returns nil if the pool has no windows.
func (f *findings) readSchedule(p *Pool) *schedule.Schedule {
	listed := p.outcomes["schedules"]
	var windows []schedule.Window
	for _, s := range listed.sections {
		var w window
		o := f.resolve(w.table(), s.values)
		f.checkTimes(w, o, s.from)
		f.checkLimits(w, o, s.from, p)
		if w.Name != "" && slices.ContainsFunc(windows, func(other schedule.Window) bool { return other.Name == w.Name }) {
			f.fail(o["name"].from, "another window of this pool is named %s too: give each a name of its own", w.Name)
		}
		windows = append(windows, w.Window)
		listed.shown = append(listed.shown, describeWindow(w, o))
	}
	p.outcomes["schedules"] = listed
	if len(windows) == 0 {
		return nil
	}
	return schedule.New(windows)
}

func (f *findings) checkTimes(w window, o outcomes, at origin) {
	if !o.given("name") {
		f.fail(at, "the window has no name: give it one, such as office-hours")
	}
	if !o.given("start") {
		f.fail(at, `the window has no start: give one, such as "30 6 * * MON-FRI"`)
	}
	switch hasEnd, hasDuration := o.given("end"), o.given("duration"); {
	case hasEnd && hasDuration:
		f.fail(o["duration"].from, "the window has an end too: give only one of them")
	case !hasEnd && !hasDuration:
		f.fail(at, "the window never closes: give it an end or a duration")
	case hasEnd && o.sound("end") && w.End.Equal(w.Start):
		f.fail(o["end"].from, "it is the same as the start, so the window never closes: change one of them")
	}
}

func (f *findings) checkLimits(w window, o outcomes, at origin, p *Pool) {
	switch {
	case !slices.ContainsFunc([]string{"min-nodes", "max-nodes", "max-cores", "spare-nodes"}, o.given):
		f.fail(at, "the window changes nothing: give it min_nodes, max_nodes, max_cores or spare_nodes")
	case w.MinNodes == nil:
	case w.MaxNodes != nil && *w.MinNodes > *w.MaxNodes:
		f.fail(o["min-nodes"].from, "%d is more than the window's maximum of %d: lower the one or raise the other", *w.MinNodes, *w.MaxNodes)
	case w.MaxNodes == nil && *w.MinNodes > p.Limits.MaxNodes:
		f.warn(o["min-nodes"].from, "%d is more than pool %s's maximum of %d, which wins: raise max_nodes in the window too", *w.MinNodes, p.Name, p.Limits.MaxNodes)
	}
}

// describeWindow gives "night (start 0 22 * * *, duration 8h, ...)".
func describeWindow(w window, o outcomes) string {
	text, separator := w.Name, " ("
	for _, value := range o.values(w.table()) {
		if value.Key != "name" {
			text += separator + value.Key + " " + value.Texts[0]
			separator = ", "
		}
	}
	return text + ")"
}
