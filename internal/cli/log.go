package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newLogCommand) }

// followEvery is how often a followed log is looked at.
const followEvery = 250 * time.Millisecond

// logReview is the command's flags, and what is made from them.
type logReview struct {
	stateDir, since, until, timeline string
	nodes, pools, reasons            []string
	follow, summary, json            bool

	filter review.Filter
	log    review.Log
	out    *bufio.Writer
}

func newLogCommand() *cobra.Command {
	var r logReview
	command := &cobra.Command{
		Use:   "log [FILE...]",
		Short: "Review the heartbeat log: what happened to each node, and why",
		Long: `Reads the heartbeat log in the state directory, rotated files included, or the
files that you name. No controller has to run. Lines that cannot be read are
skipped, and counted on standard error.

A TIME is 03:12 (the most recent), "2026-03-01 03:00", 2026-03-01T03:00:00Z, or a
duration ago such as 90m. Times are taken and shown in the local zone, unless they
name another; in JSON they are UTC.`,
		Example: `  hpcpool log --timeline node-07 --since 03:12     # why was it returned then?
  hpcpool log --reason setup-failed,provision-timeout --since 24h
  hpcpool log --follow --since 10m --pool gpu
  hpcpool log --summary --since 24h
  hpcpool log --json copy/heartbeat*.jsonl*`,
		RunE: r.run,
	}
	flags := command.Flags()
	flags.StringVar(&r.stateDir, "state-dir", config.DefaultStateDir, "the controller's state `DIR`, read unless files are named")
	flags.StringSliceVar(&r.nodes, "node", nil, "only these `NODES`, by host name, short name or name on the head")
	flags.StringSliceVar(&r.pools, "pool", nil, "only these `POOLS`")
	flags.StringSliceVar(&r.reasons, "reason", nil, "only these `REASONS`")
	flags.StringVar(&r.since, "since", "", "only from this `TIME` on")
	flags.StringVar(&r.until, "until", "", "only before this `TIME`")
	flags.BoolVarP(&r.follow, "follow", "f", false, "go on showing new lines, until Ctrl-C")
	flags.StringVar(&r.timeline, "timeline", "", "show each life of this `NODE`, with the time spent in each state")
	flags.BoolVar(&r.summary, "summary", false, "show node-hours held and idle, time to join, and failures")
	flags.BoolVar(&r.json, "json", false, "print JSON: one object for each line, life or summary")

	cobra.CheckErr(command.MarkFlagDirname("state-dir"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("reason", completeReason))
	for _, name := range []string{"node", "pool", "since", "until", "timeline"} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
	return command
}

func completeReason(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	var choices []cobra.Completion
	for _, known := range eventlog.Reasons() {
		if choice := earlier + string(known.Reason); strings.HasPrefix(choice, typed) {
			choices = append(choices, cobra.CompletionWithDesc(choice, known.Meaning))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (r *logReview) parseFilter(now time.Time) (filter review.Filter, err error) {
	timeline := r.timeline != ""
	switch {
	case timeline && r.summary || r.follow && (timeline || r.summary):
		return filter, errors.New("choose one of --follow, --timeline and --summary")
	case r.follow && r.until != "":
		return filter, errors.New("--follow has no end: leave out --until")
	case r.summary && len(r.reasons) > 0:
		return filter, errors.New("--summary counts every reason: leave out --reason")
	case timeline && len(r.nodes) > 0:
		return filter, errors.New("--timeline names the node: leave out --node")
	}
	filter = review.Filter{Nodes: r.nodes, Pools: r.pools}
	if timeline {
		filter.Nodes = []string{r.timeline}
	}
	for _, text := range r.reasons {
		reason, err := review.ParseReason(text)
		if err != nil {
			return filter, fmt.Errorf("--reason %w", err)
		}
		filter.Reasons = append(filter.Reasons, reason)
	}
	filter.Range, err = review.ParseRange(r.since, r.until, now)
	return filter, err
}

func (r *logReview) run(command *cobra.Command, files []string) (err error) {
	if r.filter, err = r.parseFilter(time.Now()); err != nil {
		return badInput(err)
	}
	r.out = bufio.NewWriterSize(command.OutOrStdout(), 64<<10)
	r.log = review.Log{Paths: files, InOrder: r.summary || r.timeline != "", Warn: func(message string) {
		_ = r.out.Flush()
		fmt.Fprintf(command.ErrOrStderr(), "%s: %s\n", command.CommandPath(), plain.Line(message))
	}}
	if len(files) == 0 {
		r.log.Paths = []string{r.stateDir}
	}

	ctx := command.Context()
	switch {
	case r.summary:
		err = r.showSummary(ctx)
	case r.timeline != "":
		err = r.showLives(ctx)
	default:
		err = r.showLines(ctx, plain.WantsColour(command.OutOrStdout()))
	}
	if flushErr := r.out.Flush(); err == nil {
		return flushErr
	}
	_, noLog := errors.AsType[*review.NoLogError](err)
	switch {
	case ctx.Err() != nil && r.follow:
		return nil
	case noLog && len(files) > 0 && !strings.ContainsAny(files[0], `./\`):
		err = fmt.Errorf("%w; arguments are files, so give a node's name to --node or --timeline", err)
	}
	return readingError(ctx, err, files)
}

// readingError gives the failure to read a log or a history its exit code and its mend.
func readingError(ctx context.Context, err error, files []string) error {
	_, noLog := errors.AsType[*review.NoLogError](err)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case noLog && len(files) == 0:
		return badInput(fmt.Errorf("%w; give the controller's --state-dir, or name the files", err))
	case noLog, errors.Is(err, review.ErrOverlap):
		return badInput(err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run this as the controller's user or as an administrator", err)
	}
	return err
}

func (r *logReview) showLines(ctx context.Context, colour bool) error {
	r.log.NeededFrom = r.filter.Since
	if r.follow {
		r.log.Wait = func() error {
			err := r.out.Flush()
			select {
			case <-ctx.Done():
			case <-time.After(followEvery):
			}
			return err
		}
	}
	columns := eventlog.Columns{Zone: time.Local, Colour: colour}
	var text []byte
	err := r.log.Read(ctx, func(entry review.Entry) error {
		switch {
		case !r.filter.Match(entry.Line):
			return nil
		case r.json:
			text = append(append(text[:0], eventlog.ASCII(entry.JSON)...), '\n')
		default:
			text = columns.Append(text[:0], entry.Line)
		}
		_, err := r.out.Write(text)
		return err
	})
	if err == nil && text == nil {
		r.log.Warn("no line matches")
	}
	return err
}

func (r *logReview) showLives(ctx context.Context) error {
	shown := false
	var failed error
	err := r.log.Lives(ctx, r.filter, func(life *eventlog.Life) {
		if shown && !r.json {
			fmt.Fprintln(r.out)
		}
		shown, failed = true, cmp.Or(failed, showResult(r, life, review.LifeText))
	})
	if err == nil && !shown {
		r.log.Warn(fmt.Sprintf("no life of %s matches; --node shows whether it was declined", r.filter.Nodes[0]))
	}
	return cmp.Or(err, failed)
}

func (r *logReview) showSummary(ctx context.Context) error {
	totals := review.NewTotals(r.filter)
	err := r.log.Read(ctx, func(entry review.Entry) error {
		totals.Add(entry)
		return nil
	})
	if err != nil {
		return err
	}
	report := totals.Finish(time.Now())
	if len(report.Pools) == 0 {
		r.log.Warn("no line matches")
	}
	return showResult(r, report, review.Report.Text)
}

func showResult[Result any](r *logReview, result Result, text func(Result, *time.Location) string) error {
	if !r.json {
		_, err := r.out.WriteString(text(result, time.Local))
		return err
	}
	return writeJSONLine(r.out, result)
}

func writeJSONLine[Result any](out io.Writer, result Result) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	_, err = out.Write(append(eventlog.ASCII(encoded), '\n'))
	return err
}
