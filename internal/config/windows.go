package config

import (
	"slices"
	"strings"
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
type window struct {
	schedule.Window
	scope
}

func (w *window) table() []Row {
	const usual = "the pool's"
	table := []Row{
		{Name: "name", Target: Word(&w.Name),
			Help: "the window's name in logs and explanations; required"},
		{Name: "start", Target: into(&w.Start, cronTimes),
			Help: "when the window opens; required"},
		{Name: "end", Target: into(&w.End, cronTimes),
			Help: "when it closes; give this or duration"},
		{Name: "duration", Target: into(&w.Duration, duration(time.Minute)),
			Help: "how long it stays open, by the wall clock"},
		{Name: "time-zone", Target: into(&w.Zone, timeZone), Default: "Local",
			Help: "IANA zone of start and end, such as Europe/Berlin; Local is this machine's"},
		{Name: "notice", Target: into(&w.Notice, durationOrOff), Derived: none,
			Help: "how long before it opens the pool starts to shrink, so that the machines are back by then"},
		{Name: "min-nodes", Target: optional(&w.MinNodes, number(0)), Derived: usual,
			Help: "nodes to keep while it is open"},
		{Name: "max-nodes", Target: optional(&w.MaxNodes, limit(0)), Derived: usual,
			Help: "most nodes to hold while it is open"},
		{Name: "max-cores", Target: optional(&w.MaxCores, limit(0)), Derived: usual,
			Help: "most cores to hold while it is open"},
		{Name: "spare-nodes", Target: optional(&w.Spares, number(0)), Derived: usual,
			Help: "idle nodes to keep while it is open"},
	}
	for i := range table {
		table[i].fileOnly = true
	}
	return table
}

// readSchedule returns nil if the pool has no windows.
func (p *Pool) readSchedule() *schedule.Schedule {
	var windows []schedule.Window
	var shown []string
	for _, section := range p.entries["schedules"].sections {
		var w window
		w.scope = p.resolve(w.table(), section.values)
		w.from = section.from
		w.checkTimes()
		w.checkLimits(p)
		if w.Notice > 0 && !w.Given("max-nodes") && !w.Given("max-cores") {
			w.Warn("notice", "it has no effect, since the window takes no machines back: give it max_nodes or max_cores")
		}
		if w.Name != "" && slices.ContainsFunc(windows, func(other schedule.Window) bool { return other.Name == w.Name }) {
			w.Fail("name", "another window of this pool is named %s too: give each a name of its own", w.Name)
		}
		p.windows = append(p.windows, w)
		windows, shown = append(windows, w.Window), append(shown, w.describe())
	}
	p.show("schedules", shown...)
	if len(windows) == 0 {
		return nil
	}
	return schedule.New(windows)
}

func (w *window) checkTimes() {
	if !w.Given("name") {
		w.fail(w.from, "the window has no name: give it one, such as office-hours")
	}
	if !w.Given("start") {
		w.fail(w.from, `the window has no start: give one, such as "30 6 * * MON-FRI"`)
	}
	switch hasEnd, hasDuration := w.Given("end"), w.Given("duration"); {
	case hasEnd && hasDuration:
		w.Fail("duration", "the window has an end too: give only one of them")
	case !hasEnd && !hasDuration:
		w.fail(w.from, "the window never closes: give it an end or a duration")
	case hasEnd && w.Sound("end") && w.End.Equal(w.Start):
		w.Fail("end", "it is the same as the start, so the window never closes: change one of them")
	}
}

func (w *window) checkLimits(p *Pool) {
	switch {
	case !slices.ContainsFunc([]string{"min-nodes", "max-nodes", "max-cores", "spare-nodes"}, w.Given):
		w.fail(w.from, "the window changes nothing: give it min_nodes, max_nodes, max_cores or spare_nodes")
	case w.MinNodes == nil:
	case w.MaxNodes != nil && *w.MinNodes > *w.MaxNodes:
		w.Fail("min-nodes", "%d is more than the window's maximum of %d: lower the one or raise the other", *w.MinNodes, *w.MaxNodes)
	case w.MaxNodes == nil && *w.MinNodes > p.Limits.MaxNodes:
		w.Warn("min-nodes", "%d is more than pool %s's maximum of %d, which wins: raise max_nodes in the window too", *w.MinNodes, p.Name, p.Limits.MaxNodes)
	}
}

// describe gives "night (start 0 22 * * *, duration 8h, ...)".
func (w *window) describe() string {
	var parts []string
	for _, value := range w.values(w.table()) {
		if value.Key != "name" {
			parts = append(parts, value.Key+" "+value.Texts[0])
		}
	}
	return w.Name + " (" + strings.Join(parts, ", ") + ")"
}
