package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog/archive"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newUsageCommand) }

// usageQuestion is the command's flags.
type usageQuestion struct {
	stateDir, since, until, by string
	csv, json                  bool
}

func newUsageCommand() *cobra.Command {
	var q usageQuestion
	command := &cobra.Command{
		Use:   "usage [FILE...]",
		Short: "Add up the node-hours and core-hours that were held, busy and idle",
		Long: `Adds up the history in the state directory, which reaches back at least 13 months,
or the heartbeat logs that you name. No controller has to run.

Held is from launch to return. It is the sum of busy, idle, booting, leaving and
not observed, which is when no controller ran or the head could not be read.

A TIME is 2026-03-01, "2026-03-01 03:00", 2026-03-01T03:00:00Z, or a duration ago
such as 30d. Times, days and months are in the local zone; in JSON times are UTC.`,
		Example: `  hpcpool usage --since 2026-03-01 --until 2026-04-01     # March, by pool
  hpcpool usage --since 7d --by day
  hpcpool usage --by lease --csv > leases.csv`,
		RunE: q.run,
	}
	flags := command.Flags()
	flags.StringVar(&q.stateDir, "state-dir", config.DefaultStateDir, "the controller's state `DIR`, read unless files are named")
	flags.StringVar(&q.since, "since", "", "only from this `TIME` on")
	flags.StringVar(&q.until, "until", "", "only before this `TIME`")
	flags.StringVar(&q.by, "by", string(review.ByPool), "give a row to each `KIND`: pool, day, month, host or lease")
	flags.BoolVar(&q.csv, "csv", false, "print CSV, for a spreadsheet")
	flags.BoolVar(&q.json, "json", false, "print JSON")

	cobra.CheckErr(command.MarkFlagDirname("state-dir"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("by",
		cobra.FixedCompletions([]cobra.Completion{"pool", "day", "month", "host", "lease"}, cobra.ShellCompDirectiveNoFileComp)))
	for _, name := range []string{"since", "until"} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
	return command
}

func (q *usageQuestion) run(command *cobra.Command, files []string) error {
	if q.csv && q.json {
		return badInput(errors.New("choose one of --csv and --json"))
	}
	by, err := review.ParseGrouping(q.by)
	if err != nil {
		return badInput(fmt.Errorf("--by %w", err))
	}
	within, err := review.ParseRange(q.since, q.until, time.Now())
	if err != nil {
		return badInput(err)
	}
	warn := func(message string) {
		fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", command.CommandPath(), plain.Line(message))
	}
	if len(files) == 1 && isFolder(files[0]) {
		q.stateDir, files = files[0], nil
	}
	statement, err := q.answer(command.Context(), files, by, within, warn)
	if err != nil {
		return readingError(command.Context(), err, files)
	}

	switch out := command.OutOrStdout(); {
	case q.json:
		return writeJSONLine(out, statement)
	case q.csv:
		// The table has no place for it.
		warn(statement.Coverage.Sentence())
		return statement.WriteCSV(out)
	default:
		_, err = fmt.Fprint(out, statement.Text(time.Local))
		return err
	}
}

func (q *usageQuestion) answer(ctx context.Context, files []string, by review.Grouping, within review.Range, warn func(string)) (_ review.Statement, err error) {
	tally := review.NewTally(by, within, time.Local)
	if len(files) == 0 {
		err = archive.Reader{StateDir: q.stateDir, Warn: warn}.Charges(ctx, within, by == review.ByHost, tally.Add)
	} else {
		err = review.Log{Paths: files, Warn: warn}.Charges(ctx, tally.Add)
	}
	return tally.Statement(time.Now()), err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
