package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/replay"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newReplayCommand) }

func newReplayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use:   "replay [flags] TRACE",
		Short: "Replay a job trace, to see what a setting costs before you deploy it",
		Long: `Runs the jobs in TRACE through the controller's own decisions, in virtual time,
and shows how long they wait and how many node-hours the pool holds. It takes the
flags, variables and file of 'hpcpool run', and contacts nothing.

TRACE is Standard Workload Format, the output of sacct, or a CSV with submit time,
run time and cores. It may be gzipped, and - is standard input.`,
		Example: `  hpcpool replay --max-nodes 128 --cores-per-node 1 --boot-time 300s --idle-timeout 180s jobs.swf.gz
  hpcpool replay --config site.yaml --pool general --cores-per-node 16 --sweep --max-wait 2m --report report.html jobs.csv
  hpcpool replay --max-nodes 128 --keep-warm 4h --lender-size 256 --lender-trace owner.swf jobs.swf
  sacct -aXDP -S now-30days -o JobID,Submit,Eligible,Elapsed,AllocCPUS,NNodes,Timelimit | hpcpool replay --cores-per-node 64 --backfill -`,
		Args: nameArgument("trace", true),
		RunE: f.run,
	}
	f.define(command)
	return command
}

func (f *replayFlags) run(command *cobra.Command, args []string) error {
	warn := func(text string) {
		fmt.Fprintf(command.ErrOrStderr(), "%s: warning: %s\n", command.CommandPath(), text)
	}
	if err := f.complete(command, args[0], warn); err != nil {
		return badInput(err)
	}
	study, err := f.study(command, args[0], warn)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case err != nil:
		return badInput(err)
	case f.json:
		err = study.WriteJSON(command.OutOrStdout())
	default:
		err = study.WriteText(command.OutOrStdout())
	}
	if err == nil && f.report != "" {
		err = writeReplayReport(study, f.report)
	}
	if err == nil && study.OverBudget() {
		return &exitError{code: exitAttention}
	}
	return err
}

func (f *replayFlags) study(command *cobra.Command, path string, warn func(string)) (*replay.Study, error) {
	history, name, err := f.readTrace(command.Context(), command.InOrStdin(), path)
	if err != nil {
		return nil, err
	}
	switch {
	case f.setup.Pool.Schedule == nil:
	case history.Start.IsZero():
		warn("the trace has no dates, so the schedules see it start on " + replay.UndatedStart.Format("Monday 2006-01-02 at 15:04 MST"))
	case history.Zoneless:
		warn("the trace's dates name no zone, so the schedules see them as UTC: give --time-zone")
	}

	if f.lenderTrace != "" {
		if f.setup.Owner, err = f.readOwner(command, warn); err != nil {
			return nil, fmt.Errorf("--lender-trace: %w", err)
		}
	}

	// The core makes much garbage beside a small heap. Let about 32 MB gather between collections.
	const bytesPerJob, baseHeap, garbage = 80, 4 << 20, 32 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(100 * max(1, garbage/(baseHeap+bytesPerJob*len(history.Jobs)))))

	study := &replay.Study{Name: name, Budget: f.budget, OwnKeys: f.ownKeys}
	if study.Scenario, err = replay.New(history, f.setup); err != nil {
		return nil, err
	}
	bar := replayProgress{command.ErrOrStderr(), f.sweep && plain.IsTerminal(command.ErrOrStderr())}
	defer bar.clear()
	bar.draw("Replaying the given settings")
	if study.Given, err = study.Scenario.Run(command.Context(), f.setup.Given()); err == nil && f.sweep {
		study.Sweep, err = study.Scenario.Sweep(command.Context(), f.grid, study.Given, bar.show)
	}
	return study, err
}

func (f *replayFlags) readOwner(command *cobra.Command, warn func(string)) (*replay.Load, error) {
	history, name, err := f.readTrace(command.Context(), command.InOrStdin(), f.lenderTrace)
	if err != nil {
		return nil, err
	}
	if lost := history.Skipped.LostWork(); len(lost) > 0 {
		warn(fmt.Sprintf("--lender-trace: the owner's load leaves out rows of %s: %s", plain.Line(name), lost))
	}
	if !history.HasStarts {
		warn(fmt.Sprintf("--lender-trace: %s does not say when its jobs started, so each counts from its submission; if they queued, the peak is too high", plain.Line(name)))
	}
	return replay.NewLoad(name, history, f.setup.LenderSize), nil
}

func (f *replayFlags) readTrace(ctx context.Context, input io.Reader, path string) (*trace.Trace, string, error) {
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, "", err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, "", fmt.Errorf("%s is a directory: name a trace in it", path)
		}
		input = file
	}

	// A read from a terminal or a pipe cannot be interrupted, only left behind.
	var history *trace.Trace
	done := make(chan error, 1)
	go func() {
		var err error
		history, err = trace.Read(input, f.reading)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, "", ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", plain.Line(path), err)
		}
		return history, filepath.Base(path), nil
	}
}

func chooseReplayPool(pools []grow.Pool, name string) (index int, err error) {
	var names []string
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	switch i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); {
	case i >= 0:
		return i, nil
	case name != "":
		return 0, fmt.Errorf("--pool: there is no pool %q: choose from %s", name, strings.Join(names, ", "))
	case len(pools) > 1:
		return 0, fmt.Errorf("a replay is of one pool: choose from %s with --pool", strings.Join(names, ", "))
	}
	return 0, nil
}

func writeReplayReport(study *replay.Study, path string) error {
	var page bytes.Buffer
	if err := study.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

// replayProgress keeps one line of a terminal up to date.
type replayProgress struct {
	out   io.Writer
	shown bool
}

func (p replayProgress) show(done, of int) {
	const width = 30
	filled := width * done / max(of, 1)
	p.draw(fmt.Sprintf("Sweeping [%s%s] %d of %d", strings.Repeat("#", filled), strings.Repeat(".", width-filled), done, of))
}

func (p replayProgress) clear() { p.draw("") }

// draw pads with spaces, since not every Windows console knows how to erase a line.
func (p replayProgress) draw(text string) {
	if p.shown {
		fmt.Fprintf(p.out, "\r%-60s\r", text)
	}
}
