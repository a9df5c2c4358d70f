package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/replay"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

type replayFlags struct {
	policy  *config.Source
	setup   replay.Setup
	reading trace.Options
	grid    replay.Grid
	budget  replay.Budget
	ownKeys []string

	pool, zone, report, lenderTrace string
	idleTimeouts, keepWarms         []string
	maxWait                         time.Duration
	maxNodeHours                    float64
	sweep, json                     bool
}

func (f *replayFlags) define(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	f.setup.BootTime = 5 * time.Minute
	flags.IntVar(&f.setup.CoresPerNode, "cores-per-node", 1, "the `number` of cores in each machine")
	flags.Var((*units.Duration)(&f.setup.BootTime), "boot-time", "how long a machine takes to become a node")
	flags.BoolVar(&f.setup.Backfill, "backfill", false, "let later jobs start if they do not delay the first in the queue")
	flags.StringVar(&f.pool, "pool", "", "the `name` of the pool to replay, if the file has several")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.StringVar(&f.report, "report", "", "also write an HTML report to this `file`")

	flags.IntVar(&f.setup.LenderSize, "lender-size", 0, "the `number` of machines that the lender has")
	flags.StringVar(&f.lenderTrace, "lender-trace", "", "`file` with the jobs of the lender's owner, whose peak fills --lender-size")

	flags.BoolVar(&f.sweep, "sweep", false, "try many idle timeouts, spares and keep-warm times, and list the best")
	flags.StringSliceVar(&f.idleTimeouts, "sweep-idle-timeouts", nil, "the `durations` to try (default 1m,3m,10m,30m,1h,2h)")
	flags.IntSliceVar(&f.grid.Spares, "sweep-spare-nodes", nil, "the `numbers` to try (default 0, and 1/32, 1/16, 1/8 and 1/4 of the peak)")
	flags.StringSliceVar(&f.keepWarms, "sweep-keep-warm", nil, "the `durations` to try, or none (default the pool's; with --lender-trace, none and the pool's or 4h)")
	flags.Var((*units.Duration)(&f.maxWait), "max-wait", "sweep, and recommend the cheapest setting with at most this mean wait")
	flags.Float64Var(&f.maxNodeHours, "max-node-hours", 0, "sweep, and recommend the quickest setting that holds at most this `number`")

	f.policy = config.AddPolicyFlags(flags)

	reading := &f.reading
	flags.StringVar(&f.zone, "time-zone", "", "the IANA `zone` of dates that name none (default UTC)")
	flags.Func("date-order", "the `order` in which to read 01/02/2026: dmy, mdy or ymd", reading.DateOrder.Set)
	flags.Func("decimal", "the decimal `mark`: point or comma", reading.Decimal.Set)
	flags.Func("separator", "the `name` of what is between fields: comma, semicolon, tab, pipe, space or any characters", reading.Separator.Set)
	flags.Func("submit-unit", "the `unit` of a number as a submit time: ms, s, m, h or d", reading.SubmitUnit.Set)
	flags.Func("run-time-unit", "the `unit` of a number as a run time: ms, s, m, h or d", reading.RunUnit.Set)
	flags.StringVar(&reading.SubmitColumn, "submit-column", "", "the `header` of the submit time")
	flags.StringVar(&reading.RunColumn, "run-time-column", "", "the `header` of the run time")
	flags.StringVar(&reading.CoresColumn, "cores-column", "", "the `header` of the cores")
}

// complete finds every fault that it can before the trace is read.
func (f *replayFlags) complete(command *cobra.Command, tracePath string, warn func(string)) error {
	settings, err := f.policy.LoadPolicy()
	if err != nil {
		return err
	}
	for _, warning := range settings.Warnings {
		warn(warning)
	}
	chosen, err := chooseReplayPool(settings.Policy.Pools, f.pool)
	if err != nil {
		return err
	}
	f.setup.Pool, f.ownKeys = settings.Policy.Pools[chosen], settings.Effective.Pools[chosen].OwnKeys
	f.setup.MaxTotalNodes = settings.Policy.MaxTotalNodes
	for _, key := range f.ownKeys {
		if flag := strings.ReplaceAll(key, "_", "-"); command.Flags().Changed(flag) || os.Getenv(config.Variable(flag)) != "" {
			warn(fmt.Sprintf("--%s has no effect, since pool %s sets its own %s", flag, f.setup.Pool.Name, key))
		}
	}
	if f.zone != "" {
		if f.reading.Zone, err = schedule.ParseZone(f.zone); err != nil {
			return fmt.Errorf("--time-zone: %w", err)
		}
	}
	if f.setup.Given().KeepWarm > 0 && f.setup.LenderSize == 0 && f.lenderTrace == "" {
		warn("the lender always has room, so --keep-warm is only a longer idle timeout: give --lender-size and --lender-trace")
	}
	return errors.Join(f.setup.Check(), f.checkLender(command, tracePath), f.completeSweep(command), f.checkReport(tracePath, f.lenderTrace))
}

func (f *replayFlags) checkLender(command *cobra.Command, tracePath string) error {
	hasSize := command.Flags().Changed("lender-size") || f.setup.LenderSize != 0
	switch {
	case f.lenderTrace == "" && command.Flags().Changed("lender-trace"):
		return errors.New("--lender-trace is empty: name a file, or leave it out")
	case f.lenderTrace != "" && !hasSize:
		return errors.New("--lender-trace needs --lender-size, the number of machines that its peak fills")
	case f.lenderTrace == "-" && tracePath == "-":
		return errors.New("--lender-trace: only one of the two traces can be standard input")
	case hasSize:
		return replay.CheckLenderSize(f.setup.LenderSize)
	}
	return nil
}

func (f *replayFlags) completeSweep(command *cobra.Command) error {
	for _, text := range f.idleTimeouts {
		timeout, err := units.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("--sweep-idle-timeouts: %w", err)
		}
		f.grid.IdleTimeouts = append(f.grid.IdleTimeouts, timeout)
	}
	for _, text := range f.keepWarms {
		keepWarm, err := config.ParseDurationOrNone(text)
		if err != nil {
			return fmt.Errorf("--sweep-keep-warm: %w", err)
		}
		f.grid.KeepWarms = append(f.grid.KeepWarms, keepWarm)
	}
	if command.Flags().Changed("max-wait") {
		f.budget.Wait = &f.maxWait
	}
	if command.Flags().Changed("max-node-hours") {
		if f.budget.NodeHours = &f.maxNodeHours; !(f.maxNodeHours > 0) {
			return errors.New("--max-node-hours must be more than 0")
		}
	}
	f.sweep = f.sweep || f.budget.IsSet() || len(f.grid.IdleTimeouts)+len(f.grid.Spares)+len(f.grid.KeepWarms) > 0
	f.grid = f.grid.WithKeepWarm(f.setup.Pool.KeepWarm, f.lenderTrace != "")
	return f.grid.Check()
}

// checkReport spares a long sweep whose report could not be written.
func (f *replayFlags) checkReport(tracePaths ...string) error {
	if f.report == "" {
		return nil
	}
	if folder, err := os.Stat(filepath.Dir(f.report)); err != nil || !folder.IsDir() {
		return fmt.Errorf("--report: there is no folder %s: make it, or choose another", filepath.Dir(f.report))
	}
	if existing, err := os.Stat(f.report); err == nil {
		isInput := func(path string) bool {
			input, err := os.Stat(path)
			return err == nil && os.SameFile(existing, input)
		}
		if existing.IsDir() || slices.ContainsFunc(tracePaths, isInput) {
			return fmt.Errorf("--report: %s is a folder or the trace itself: name a file such as report.html", f.report)
		}
	}
	return nil
}
