package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

// Without --all, a status fits a screen or two.
const (
	mostNodesShown  = 25
	mostAlertsShown = 8
	mostHostsShown  = 5
)

type statusView struct {
	colouredText
	status api.Status
	url    string
	all    bool
}

func (v *statusView) text() string {
	s := v.status
	role := string(s.Role)
	if s.DryRun {
		role += ", in a dry run"
	} else if s.TearingDown {
		role += ", tearing down"
	}
	v.line(plain.Bold, fmt.Sprintf("hpcpool %s at %s is %s", s.Version, v.url, role))
	if s.Waiting != nil {
		v.either(!s.Waiting.CutOff, "It waits, since "+s.Waiting.Detail+". Ask that one with --addr.", "It cannot take over, since "+s.Waiting.Detail)
		return v.String()
	}
	if s.Role != api.Active {
		v.line(nil, "It is starting or stopping, or another controller is the active one. Ask that one with --addr.")
		return v.String()
	}
	title := string(lenderOf(s))
	row := func(name string, fine bool, good, bad string) {
		name = fmt.Sprintf("%-*s  ", len(title), name)
		v.either(fine, name+good, name+bad)
	}
	row(title, s.Mesos.Subscribed, "subscribed as "+s.Mesos.FrameworkID, "not subscribed")
	row("Head", s.Head.DemandKnown, "demand read "+v.ago(s.Head.DemandReadAt), "demand not known; last read: "+v.ago(s.Head.DemandReadAt))
	row("State", s.StateSaved, "saved", "cannot be saved")
	v.alerts()
	v.pools()
	v.leases()
	v.reclaims()
	v.hosts()
	v.nodes()
	return v.String()
}

// lenderOf allows for an older controller, which names none.
func lenderOf(status api.Status) lender.Title { return cmp.Or(status.Lender, lender.Mesos) }

func (v *statusView) either(fine bool, good, bad string) {
	if fine {
		v.line(nil, good)
	} else {
		v.line(plain.Yellow, bad)
	}
}

func (v *statusView) ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return units.Span(v.status.Time.Sub(t)) + " ago"
}

func (v *statusView) clock(t time.Time) string { return explain.Clock(t, v.status.Time.Local()) }

type statusRow struct {
	colour plain.Colour
	cells  []string
}

// table shows at most limit rows, unless all are asked for.
func (v *statusView) table(heading string, rows []statusRow, limit int, plural string) {
	if len(rows) == 0 {
		return
	}
	hidden := 0
	if !v.all && len(rows) > limit {
		rows, hidden = rows[:limit], len(rows)-limit
	}
	rows = slices.Insert(rows, 0, statusRow{plain.Dim, strings.Fields(heading)})
	cells := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row.cells {
			cells[i] = append(cells[i], cmp.Or(cell, "-"))
		}
	}
	v.line(nil, "")
	for i, text := range plain.Table(cells) {
		v.line(rows[i].colour, text)
	}
	v.noteHidden(hidden, plural)
}

func (v *statusView) noteHidden(hidden int, plural string) {
	if hidden > 0 {
		v.line(plain.Dim, fmt.Sprintf("... and %d more %s; --all shows them", hidden, plural))
	}
}

func (v *statusView) alerts() {
	// One of each reason comes first, so that a flood of one hides no other.
	var firsts, repeats []statusRow
	seen := map[heartbeat.Reason]bool{}
	for _, alert := range v.status.Alerts {
		row := statusRow{plain.Yellow, []string{string(alert.Reason), cmp.Or(alert.Node, alert.Pool), v.ago(alert.Since), cmp.Or(alert.Detail, alert.Meaning)}}
		if seen[alert.Reason] {
			repeats = append(repeats, row)
		} else {
			firsts, seen[alert.Reason] = append(firsts, row), true
		}
	}
	v.table("ALERT FOR RAISED DETAIL", append(firsts, repeats...), max(mostAlertsShown, len(firsts)), "alerts")
}
