package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/api"
	"github.com/hpcpool/hpcpool/internal/explain"
	"github.com/hpcpool/hpcpool/internal/plain"
)

func init() { register(newStatusCommand) }

// Without --all, a status fits a screen or two.
const (
	mostNodesShown  = 25
	mostAlertsShown = 8
	mostHostsShown  = 5
)

func newStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a running controller's connections, alerts, pools and nodes",
		Long: `Shows what a running controller sees. Of many nodes it shows those that most need
a look, unless --all is given. JSON always has them all.

The exit code is 0 even with alerts, unless --check is given, and 3 if no
controller answers.`,
		Example: `  hpcpool status
  hpcpool status --state-dir /var/lib/hpcpool --all
  hpcpool status --addr head01:8350 --ca ca.pem --token-file token --check`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := addRemoteFlags(command)
	all := command.Flags().Bool("all", false, "show every node, alert and quarantined host")
	check := command.Flags().Bool("check", false, "exit with 4 if there is an alert, or an active controller is not ready")
	command.RunE = func(command *cobra.Command, _ []string) error {
		view := statusView{all: *all, zone: time.Local}
		view.colour = plain.WantsColour(command.OutOrStdout())
		err := askController(command, r, func(client *api.Client) (_ api.Status, err error) {
			view.url = client.URL()
			view.status, err = client.Status(command.Context(), true)
			return view.status, err
		}, func(api.Status) string { return view.text() })
		if s := view.status; err == nil && *check && (len(s.Alerts) > 0 || s.Role == api.Active && !s.Ready) {
			return &exitError{code: exitAttention}
		}
		return err
	}
	return command
}

type statusView struct {
	tintedText
	status api.Status
	url    string
	all    bool
	zone   *time.Location
}

func (v *statusView) text() string {
	s := v.status
	role := string(s.Role)
	if s.DryRun {
		role += ", in a dry run"
	} else if s.TearingDown {
		role += ", tearing down"
	}
	v.line(tintBold, fmt.Sprintf("hpcpool %s at %s is %s", s.Version, v.url, role))
	if s.Role != api.Active {
		v.line("", "It is starting or stopping, or another controller is the active one. Ask that one with --addr.")
		return v.String()
	}
	v.either(s.Mesos.Subscribed, "Mesos  subscribed as "+s.Mesos.FrameworkID, "Mesos  not subscribed")
	v.either(s.Head.DemandKnown, "Head   demand read "+v.ago(s.Head.DemandReadAt), "Head   demand not known; last read: "+v.ago(s.Head.DemandReadAt))
	v.either(s.StateSaved, "State  saved", "State  cannot be saved")
	v.alerts()
	v.pools()
	v.hosts()
	v.nodes()
	return v.String()
}

func (v *statusView) either(fine bool, good, bad string) {
	if fine {
		v.line("", good)
	} else {
		v.line(tintYellow, bad)
	}
}

func (v *statusView) ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return explain.Span(v.status.Time.Sub(t)) + " ago"
}

func (v *statusView) clock(t time.Time) string { return explain.Clock(t, v.status.Time.In(v.zone)) }

type statusRow struct {
	colour tint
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
	rows = slices.Insert(rows, 0, statusRow{tintDim, strings.Fields(heading)})
	var laidOut strings.Builder
	columns := tabwriter.NewWriter(&laidOut, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row.cells {
			fmt.Fprint(columns, plain.Line(cmp.Or(cell, "-")), "\t")
		}
		fmt.Fprintln(columns)
	}
	// A builder takes every write.
	_ = columns.Flush()
	v.line("", "")
	for i, text := range strings.Split(strings.TrimSuffix(laidOut.String(), "\n"), "\n") {
		v.line(rows[i].colour, strings.TrimRight(text, " "))
	}
	if hidden > 0 {
		v.line(tintDim, fmt.Sprintf("... and %d more %s; --all shows them", hidden, plural))
	}
}

func (v *statusView) alerts() {
	// One of each reason comes first, so that a flood of one hides no other.
	var firsts, repeats []statusRow
	seen := map[heartbeat.Reason]bool{}
	for _, alert := range v.status.Alerts {
		row := statusRow{tintYellow, []string{string(alert.Reason), cmp.Or(alert.Node, alert.Pool), v.ago(alert.Since), cmp.Or(alert.Detail, alert.Meaning)}}
		if seen[alert.Reason] {
			repeats = append(repeats, row)
		} else {
			firsts, seen[alert.Reason] = append(firsts, row), true
		}
	}
	v.table("ALERT FOR RAISED DETAIL", append(firsts, repeats...), max(mostAlertsShown, len(firsts)), "alerts")
}

func (v *statusView) pools() {
	capacity := func(c api.Capacity) string {
		if c.Nodes == 0 {
			return ""
		}
		return fmt.Sprintf("%d (%s)", c.Nodes, explain.Counted(c.Cores, "core"))
	}
	var rows []statusRow
	for _, p := range v.status.Pools {
		demand := explain.Amount(grow.Amount(p.Demand))
		if !v.status.Head.DemandKnown {
			demand = "not known"
		}
		rows = append(rows, statusRow{"", []string{p.Name, demand, capacity(p.Held), capacity(p.Arriving), capacity(p.Idle), limitsInShort(p.Limits)}})
	}
	v.table("POOL DEMAND HELD ARRIVING IDLE LIMITS", rows, len(rows), "pools")
	for _, p := range v.status.Pools {
		if notes := v.poolNotes(p); len(notes) > 0 {
			v.line(tintYellow, fmt.Sprintf("%s: %s", p.Name, strings.Join(notes, "; ")))
		}
	}
}

func limitsInShort(limits api.Limits) string {
	var parts []string
	if limits.MinNodes > 0 {
		parts = append(parts, fmt.Sprintf("min %d", limits.MinNodes))
	}
	if limits.MaxNodes != nil {
		parts = append(parts, fmt.Sprintf("max %d", *limits.MaxNodes))
	}
	if limits.MaxCores != nil {
		parts = append(parts, "max "+explain.Counted(*limits.MaxCores, "core"))
	}
	if limits.SpareNodes > 0 {
		parts = append(parts, fmt.Sprintf("%d spare", limits.SpareNodes))
	}
	if limits.Window != "" {
		parts = append(parts, "window "+limits.Window)
	}
	return strings.Join(parts, ", ")
}

func (v *statusView) poolNotes(p api.Pool) (notes []string) {
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(p.Removed, "no longer configured")
	note(p.Paused && p.PausedUntil.IsZero(), "paused")
	note(p.Paused && !p.PausedUntil.IsZero(), "paused until "+v.clock(p.PausedUntil))
	note(p.Braked, "health brake on")
	note(p.Probing, "trying one setup at a time")
	for _, ignored := range p.Ignored {
		notes = append(notes, explain.Counted(ignored.Count, "job")+" "+ignored.Cause)
	}
	if p.WantingSince.IsZero() {
		return notes
	}
	refusals := make([]grow.Refusal, len(p.Refusals))
	for i, refusal := range p.Refusals {
		refusals[i] = grow.Refusal(refusal)
	}
	notes = append(notes, "short of machines for "+explain.Span(v.status.Time.Sub(p.WantingSince)))
	note(p.Blocked != "" && !p.Paused, "blocked ("+string(p.Blocked)+")")
	note(len(refusals) > 0, "declined "+explain.Declined(refusals, v.status.Time.In(v.zone)))
	return append(notes, "see 'hpcpool explain "+p.Name+"'")
}

func (v *statusView) hosts() {
	var rows []statusRow
	for _, host := range v.status.FailedHosts {
		if host.Quarantined {
			rows = append(rows, statusRow{"", []string{host.Host, v.clock(host.Until), fmt.Sprint(host.Failures), host.Cause}})
		}
	}
	v.table("QUARANTINED UNTIL FAILURES CAUSE", rows, mostHostsShown, "hosts")
}

func (v *statusView) nodes() {
	alerted := map[string]bool{}
	for _, alert := range v.status.Alerts {
		alerted[alert.Node] = true
	}
	troubled := func(n api.Node) bool {
		return alerted[n.Name] || n.Unreachable || n.State == heartbeat.Running && (n.Health == heartbeat.Failed || n.Phase == heartbeat.Missing)
	}
	nodes := slices.Clone(v.status.Nodes)
	slices.SortFunc(nodes, func(a, b api.Node) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name)) })
	if len(nodes) > mostNodesShown {
		v.stateCounts()
	}
	if len(nodes) > mostNodesShown && !v.all {
		order := []heartbeat.State{heartbeat.Draining, heartbeat.Closing, heartbeat.Provisioning, heartbeat.Running, heartbeat.Closed}
		rank := func(n api.Node) int {
			if troubled(n) {
				return -1
			}
			return slices.Index(order, n.State)
		}
		slices.SortStableFunc(nodes, func(a, b api.Node) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Since.Compare(b.Since)) })
	}

	rows := make([]statusRow, len(nodes))
	for i, n := range nodes {
		rows[i].cells = []string{
			n.Name, n.Pool, string(n.State), string(n.Reason), explain.Span(v.status.Time.Sub(n.Since)), v.ago(n.LastHeartbeat), onTheHead(n), v.next(n),
		}
		if troubled(n) {
			rows[i].colour = tintYellow
		} else if n.State == heartbeat.Closed {
			rows[i].colour = tintDim
		}
	}
	v.table("NODE POOL STATE REASON AGE HEARTBEAT HEAD NEXT", rows, mostNodesShown, "nodes")
}

func (v *statusView) stateCounts() {
	var rows []statusRow
	for _, p := range v.status.Pools {
		c := p.States
		rows = append(rows, statusRow{"", append([]string{p.Name}, strings.Fields(fmt.Sprint(c.Provisioning, c.Running, c.Draining, c.Closing, c.Closed))...)})
	}
	v.table("POOL PROVISIONING RUNNING DRAINING CLOSING CLOSED", rows, len(rows), "pools")
}

func onTheHead(n api.Node) string {
	if n.Health == heartbeat.Failed {
		return string(n.Phase) + " failed"
	}
	return strings.TrimSpace(string(n.Phase) + " " + string(n.Activity))
}

// timeoutFor names a deadline by its flag, where its reason would read as the node's state.
var timeoutFor = map[heartbeat.Reason]string{"idle": "idle-timeout", "unhealthy": "heartbeat-timeout"}

func (v *statusView) next(n api.Node) string {
	timeout := cmp.Or(timeoutFor[n.DeadlineReason], string(n.DeadlineReason))
	switch {
	case n.KeptFor != "":
		return "kept (" + string(n.KeptFor) + ")"
	case n.Deadline.IsZero():
		return ""
	case !n.Deadline.After(v.status.Time):
		return timeout + " due"
	}
	return timeout + " in " + explain.Span(n.Deadline.Sub(v.status.Time))
}
