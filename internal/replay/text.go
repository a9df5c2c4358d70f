package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// WriteText writes for a terminal.
func (s *Study) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	r := s.Given
	fmt.Fprintf(table, "%s with %s\n%s\n\n", plain.Line(s.Name), r.Settings.Flags(), strings.TrimSpace(s.describeSetup()+"\n"+s.describeLender()))
	if columns := s.Scenario.columns; columns != nil {
		fmt.Fprintf(table, "Columns\t%s\n", plain.Line(strings.Join(columns, ", ")))
	}
	fmt.Fprintf(table, "Jobs\t%s\n", whole(r.Jobs))
	fmt.Fprintf(table, "Wait\tmean %s, median %s, 95th percentile %s\n", wait(r.MeanWait), wait(r.MedianWait), wait(r.P95Wait))
	fmt.Fprintf(table, "Busy\t%s node-hours (%s core-hours)\n", hours(r.BusyNodeHours), hours(r.BusyCoreHours))
	fmt.Fprintf(table, "Held\t%s node-hours (%s more than busy)\n", hours(r.HeldNodeHours), overhead(r))
	if r.LackedNodeHours != nil {
		fmt.Fprintf(table, "Lacked\t%s node-hours, idle while the lender's owner was short\n", hours(r.Lacked()))
	}
	fmt.Fprintf(table, "Launches\t%s\nPeak nodes\t%s\n", whole(r.Launches), whole(r.PeakNodes))
	if r.KilledJobs > 0 {
		fmt.Fprintf(table, "Killed\t%s, by the drain timeout\n", counted(r.KilledJobs, "job"))
	}
	for _, skip := range s.Scenario.Skipped {
		fmt.Fprintf(table, "Skipped\t%s\n", describeSkip(skip))
	}

	if s.Sweep != nil {
		fmt.Fprintf(table, "\nOf %s tried, nothing beats these on %s:\n\n", counted(len(s.Sweep.Results), "setting"), s.Criteria())
		fmt.Fprintln(table, strings.ToUpper(strings.Join(s.Headings(), "\t")))
		for _, r := range s.Sweep.Frontier {
			fmt.Fprintln(table, strings.Join(s.Cells(r), "\t"))
		}
		fmt.Fprintf(table, "\n%s\n", s.advice())
		if best := s.Recommended(); best != nil {
			fmt.Fprintf(table, "\n  %s\n", best.Settings.Flags())
		}
	}
	return table.Flush()
}

func (s *Study) describeSetup() string {
	scenario := s.Scenario
	size, order := "no maximum", "first come, first served"
	if scenario.Pool.Schedule != nil {
		size = "limits as scheduled"
	} else if nodes := scenario.nodesWithin(scenario.Pool.Limits); nodes < maxNodes {
		size = "at most " + counted(nodes, "node")
	}
	if scenario.Backfill {
		order = "with backfill"
	}
	return fmt.Sprintf("Pool %s: %s, %s a node, %s to boot; %s",
		scenario.Pool.Name, size, counted(scenario.CoresPerNode, "core"), units.FormatDuration(scenario.BootTime), order)
}

// describeLender is empty if the lender makes no difference.
func (s *Study) describeLender() string {
	scenario := s.Scenario
	if scenario.LenderSize == 0 && !s.KeepsWarm() {
		return ""
	}
	text := "Lender: " + counted(scenario.machines(), "machine") + ", of which its owner needs none"
	if owner := scenario.Owner; owner != nil {
		text = fmt.Sprintf("Lender: %s, of which its owner needs %.0f%% on average, as in %s", counted(scenario.LenderSize, "machine"), 100*owner.meanShare, plain.Line(owner.name))
	}
	switch room := scenario.Pool.Headroom; {
	case !s.KeepsWarm():
	case room.Percent > 0:
		text += fmt.Sprintf("; a headroom of %g%%", room.Percent)
	default:
		text += "; a headroom of " + counted(room.Machines, "machine")
	}
	return text
}

func describeSkip(skip trace.Skip) string {
	where := "the first at line"
	if skip.Rows == 1 {
		where = "at line"
	}
	return fmt.Sprintf("%s, %s %d: %s", counted(skip.Rows, "row"), where, skip.FirstLine, skip.Cause.Meaning)
}

// advice leads up to the recommended flags, or says why there are none.
func (s *Study) advice() string {
	var bounds []string
	if s.Budget.Wait != nil {
		bounds = append(bounds, "a mean wait of at most "+units.FormatDuration(*s.Budget.Wait))
	}
	if s.Budget.NodeHours != nil {
		bounds = append(bounds, "at most "+hours(*s.Budget.NodeHours)+" node-hours")
	}
	budget, frontier := strings.Join(bounds, " and "), frontier(s.Sweep.Results, (*Result).held)
	switch best, lost := s.Recommended(), s.Scenario.Skipped.LostWork(); {
	case !s.Budget.IsSet():
		return "For a recommendation, give a budget with --max-wait or --max-node-hours."
	case len(lost) > 0:
		mend := "mend or remove them"
		if lost[0].Cause == trace.TooLarge {
			mend = "raise " + s.Scenario.sizeFlags() + ", or remove those that are not for this pool"
		}
		return fmt.Sprintf("No setting meets the budget, since these figures leave out jobs (%s). For a recommendation, %s.", describeSkip(lost[0]), mend)
	case frontier[0].KilledJobs > 0:
		return fmt.Sprintf("No setting meets the budget, since each kills %s or more. For a recommendation, raise --drain-timeout or leave it out.",
			counted(frontier[0].KilledJobs, "job"))
	case best == nil:
		return fmt.Sprintf("No setting tried has %s. The shortest mean wait is %s, and the fewest node-hours are %s.",
			budget, wait(frontier[len(frontier)-1].MeanWait), hours(frontier[0].HeldNodeHours))
	default:
		lacked := ""
		if s.Scenario.Owner != nil {
			lacked = ", of which the owner lacks " + hours(best.Lacked())
		}
		return fmt.Sprintf("For %s, %s. Jobs wait %s on average, and the pool holds %s node-hours%s.",
			budget, s.howToApply(best.Settings), wait(best.MeanWait), hours(best.HeldNodeHours), lacked)
	}
}

func (s *Study) howToApply(best Settings) string {
	how, keys := "use these flags", []string{"idle_timeout", "spare_nodes"}
	if best.KeepWarm > 0 {
		keys = append(keys, "keep_warm")
	}
	if slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(s.OwnKeys, key) }) {
		last := len(keys) - 1
		how = fmt.Sprintf("write these as %s and %s of pool %s, whose own keys win over flags", strings.Join(keys[:last], ", "), keys[last], s.Scenario.Pool.Name)
	}
	if best.KeepWarm == 0 && s.Scenario.Pool.KeepWarm > best.IdleTimeout {
		how += ", and turn keep-warm off"
	}
	return how
}
