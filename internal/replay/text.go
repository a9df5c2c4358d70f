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
	fmt.Fprintf(table, "%s with %s\n%s\n\n", plain.Line(s.Name), r.Settings.Flags(), s.describeSetup())
	if columns := s.Scenario.columns; columns != nil {
		fmt.Fprintf(table, "Columns\t%s\n", plain.Line(strings.Join(columns, ", ")))
	}
	fmt.Fprintf(table, "Jobs\t%s\n", whole(r.Jobs))
	fmt.Fprintf(table, "Wait\tmean %s, median %s, 95th percentile %s\n", wait(r.MeanWait), wait(r.MedianWait), wait(r.P95Wait))
	fmt.Fprintf(table, "Busy\t%s node-hours (%s core-hours)\n", hours(r.BusyNodeHours), hours(r.BusyCoreHours))
	fmt.Fprintf(table, "Held\t%s node-hours (%s more than busy)\n", hours(r.HeldNodeHours), overhead(r))
	fmt.Fprintf(table, "Launches\t%s\nPeak nodes\t%s\n", whole(r.Launches), whole(r.PeakNodes))
	if r.KilledJobs > 0 {
		fmt.Fprintf(table, "Killed\t%s, by the drain timeout\n", counted(r.KilledJobs, "job"))
	}
	for _, skip := range s.Scenario.Skipped {
		fmt.Fprintf(table, "Skipped\t%s\n", describeSkip(skip))
	}

	if s.Sweep != nil {
		fmt.Fprintf(table, "\nOf %s tried, nothing beats these on both mean wait and node-hours held:\n\n", counted(len(s.Sweep.Results), "setting"))
		fmt.Fprintln(table, "IDLE TIMEOUT\tSPARES\tMEAN WAIT\t95TH PERCENTILE\tNODE-HOURS\tOVER BUSY\tLAUNCHES")
		for _, r := range s.Sweep.Frontier {
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\n", units.FormatDuration(r.Settings.IdleTimeout), r.Settings.Spares,
				wait(r.MeanWait), wait(r.P95Wait), hours(r.HeldNodeHours), overhead(r), whole(r.Launches))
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
	budget, frontier := strings.Join(bounds, " and "), s.Sweep.Frontier
	switch best, lost := s.Recommended(), s.Scenario.lostWork(); {
	case !s.Budget.IsSet():
		return "For a recommendation, give a budget with --max-wait or --max-node-hours."
	case len(lost) > 0:
		mend := "mend or remove them"
		if lost[0].Cause == trace.TooLarge {
			mend = "raise --max-nodes, --max-cores or --cores-per-node, or remove those that are not for this pool"
		}
		return fmt.Sprintf("No setting meets the budget, since these figures leave out jobs (%s). For a recommendation, %s.", describeSkip(lost[0]), mend)
	case frontier[0].KilledJobs > 0:
		return fmt.Sprintf("No setting meets the budget, since each kills %s or more. For a recommendation, raise --drain-timeout or leave it out.",
			counted(frontier[0].KilledJobs, "job"))
	case best == nil:
		return fmt.Sprintf("No setting tried has %s. The shortest mean wait is %s, and the fewest node-hours are %s.",
			budget, wait(frontier[len(frontier)-1].MeanWait), hours(frontier[0].HeldNodeHours))
	default:
		use := "use these flags"
		if slices.Contains(s.OwnKeys, "idle_timeout") || slices.Contains(s.OwnKeys, "spare_nodes") {
			use = fmt.Sprintf("write these as idle_timeout and spare_nodes of pool %s, whose own keys win over flags", s.Scenario.Pool.Name)
		}
		return fmt.Sprintf("For %s, %s. Jobs wait %s on average, and the pool holds %s node-hours.",
			budget, use, wait(best.MeanWait), hours(best.HeldNodeHours))
	}
}
