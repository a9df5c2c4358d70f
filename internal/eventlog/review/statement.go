package review

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Statement is what was used in a time. Its JSON is that of 'hpcpool usage'.
type Statement struct {
	By       Grouping `json:"by"`
	Coverage Coverage `json:"coverage"`
	Total    Figures  `json:"total"`
	Rows     []Row    `json:"rows"`
}

// Row has an empty name for the use outside leases, and for machines that no line names.
type Row struct {
	Name string `json:"name"`
	Figures
}

// Figures are hours held, and the five parts that add up to them.
type Figures struct {
	HeldNodeHours        float64 `json:"held_node_hours"`
	BusyNodeHours        float64 `json:"busy_node_hours"`
	IdleNodeHours        float64 `json:"idle_node_hours"`
	BootingNodeHours     float64 `json:"booting_node_hours"`
	LeavingNodeHours     float64 `json:"leaving_node_hours"`
	NotObservedNodeHours float64 `json:"not_observed_node_hours"`
	HeldCoreHours        float64 `json:"held_core_hours"`
	BusyCoreHours        float64 `json:"busy_core_hours"`
	IdleCoreHours        float64 `json:"idle_core_hours"`
	BootingCoreHours     float64 `json:"booting_core_hours"`
	LeavingCoreHours     float64 `json:"leaving_core_hours"`
	NotObservedCoreHours float64 `json:"not_observed_core_hours"`
	Launches             int     `json:"launches"`
	Failures             int     `json:"failures"`
	EstimatedNodeHours   float64 `json:"estimated_node_hours"`
}

// hours keeps six decimals, which tell milliseconds apart.
func hours(seconds float64) float64 { return math.Round(seconds/time.Hour.Seconds()*1e6) / 1e6 }

func figuresOf(used eventlog.Usage) Figures {
	n, c := used.Nodes, used.Cores
	return Figures{
		hours(n.Held), hours(n.Busy), hours(n.Idle), hours(n.Booting), hours(n.Leaving), hours(n.Held - n.Observed()),
		hours(c.Held), hours(c.Busy), hours(c.Idle), hours(c.Booting), hours(c.Leaving), hours(c.Held - c.Observed()),
		used.Launches, used.Failures, hours(used.Estimated),
	}
}

func (f Figures) nodeHours() []float64 {
	return []float64{f.HeldNodeHours, f.BusyNodeHours, f.IdleNodeHours, f.BootingNodeHours, f.LeavingNodeHours, f.NotObservedNodeHours}
}

func (f Figures) coreHours() []float64 {
	return []float64{f.HeldCoreHours, f.BusyCoreHours, f.IdleCoreHours, f.BootingCoreHours, f.LeavingCoreHours, f.NotObservedCoreHours}
}

func (f Figures) counts() []string {
	return []string{strconv.Itoa(f.Launches), strconv.Itoa(f.Failures)}
}

// hourNames go with nodeHours and coreHours.
var hourNames = []string{"held", "busy", "idle", "booting", "leaving", "not_observed"}

// Statement gives the sums. The range that was asked for ends by now.
func (t *Tally) Statement(now time.Time) Statement {
	statement := Statement{By: t.by, Coverage: t.coverage(t.charged, now), Total: figuresOf(t.total), Rows: []Row{}}
	for _, name := range slices.Sorted(maps.Keys(t.rows)) {
		statement.Rows = append(statement.Rows, Row{name, figuresOf(t.rows[name])})
	}
	return statement
}

func (s Statement) label(row Row) string {
	if s.By == ByLease {
		return cmp.Or(row.Name, "(no lease)")
	}
	return cmp.Or(row.Name, "(not named)")
}

func decimals(places int, amounts ...float64) (cells []string) {
	for _, amount := range amounts {
		cells = append(cells, strconv.FormatFloat(amount, 'f', places, 64))
	}
	return cells
}

// Text tells the statement for people.
func (s Statement) Text(zone *time.Location) string {
	if s.Coverage.Since == nil {
		return "The record has nothing from that time.\n"
	}
	text := fmt.Sprintf("From %s to %s\n%s\n", s.Coverage.Since.In(zone).Format(zonedTime), s.Coverage.Until.In(zone).Format(zonedTime), s.Coverage.Sentence())
	if len(s.Rows) == 0 {
		return text + "It shows no machine as held.\n"
	}
	text += "\nNode-hours\n" + s.table([]string{"LAUNCHES", "FAILURES"}, func(f Figures) []string { return append(decimals(2, f.nodeHours()...), f.counts()...) })
	text += "\nCore-hours\n" + s.table(nil, func(f Figures) []string { return decimals(2, f.coreHours()...) })
	if s.Total.EstimatedNodeHours >= 0.005 {
		text += fmt.Sprintf("\n%.2f of the node-hours are estimates: shares of a pool's periodic summaries, or of a\nstored sum that the range cuts.\n", s.Total.EstimatedNodeHours)
	}
	return text
}

func (s Statement) table(moreTitles []string, cells func(Figures) []string) string {
	titles := []string{strings.ToUpper(string(s.By))}
	for _, name := range hourNames {
		titles = append(titles, strings.ToUpper(strings.ReplaceAll(name, "_", " ")))
	}
	rows := [][]string{append(titles, moreTitles...)}
	for _, row := range s.Rows {
		rows = append(rows, append([]string{s.label(row)}, cells(row.Figures)...))
	}
	if len(s.Rows) > 1 {
		rows = append(rows, append([]string{"(all)"}, cells(s.Total)...))
	}
	alignNumbers(rows)
	return table("", rows)
}

// alignNumbers pads all columns but the first on the left, so that the decimal points line up.
func alignNumbers(rows [][]string) {
	for column := 1; column < len(rows[0]); column++ {
		width := 0
		for _, row := range rows {
			width = max(width, len(row[column]))
		}
		for _, row := range rows {
			row[column] = fmt.Sprintf("%*s", width, row[column])
		}
	}
}

// WriteCSV leaves out the total, so that a column can be summed.
func (s Statement) WriteCSV(out io.Writer) error {
	titles := []string{string(s.By)}
	for _, unit := range []string{"node", "core"} {
		for _, name := range hourNames {
			titles = append(titles, name+"_"+unit+"_hours")
		}
	}
	records := [][]string{append(titles, "launches", "failures", "estimated_node_hours")}
	for _, row := range s.Rows {
		records = append(records, slices.Concat([]string{textCell(s.label(row))},
			decimals(6, row.nodeHours()...), decimals(6, row.coreHours()...), row.counts(), decimals(6, row.EstimatedNodeHours)))
	}
	return csv.NewWriter(out).WriteAll(records)
}

// textCell keeps a spreadsheet from running a name as a formula, or from reading "007" as 7.
func textCell(name string) string {
	name = plain.Line(name)
	_, notANumber := strconv.ParseFloat(name, 64)
	if notANumber == nil || strings.IndexAny(strings.TrimSpace(name), "=+-@") == 0 {
		return "'" + name
	}
	return name
}
