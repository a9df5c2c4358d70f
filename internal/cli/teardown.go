package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/store"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newTeardownCommand) }

func newTeardownCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "teardown [flags] " + positionalUsage,
		Args:  settingArguments,
		Short: "Give every machine back, and leave the lender",
		Long: `Drains every node, waits for its jobs, returns its machine, and then unregisters
the Mesos framework, or deletes the Lease and the disruption budget in Kubernetes.
It takes the same settings as 'hpcpool run'. Stop the controller and its standbys
first, which disturbs no job.

Ctrl-C is safe: run it again to carry on. The exit code is 1 unless machines
from a lost state can be ruled out.`,
		Example: `  hpcpool teardown --config site.yaml
  hpcpool teardown --config site.yaml --force   # ends running jobs`,
	}
	source := config.AddFlags(command.Flags())
	force := command.Flags().Bool("force", false, "do not wait for running jobs")
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := daemonOptions(source, args)
		if err != nil {
			return err
		}
		if options.Settings.Policy.DryRun {
			return badInput(errors.New("--dry-run: a teardown has no dry run; 'hpcpool status' lists what it would give back"))
		}
		out := command.OutOrStdout()
		options.Teardown = &controller.Teardown{Force: *force}
		options.Beside = func(ctx context.Context, pools *controller.Controller) {
			showTeardown(ctx, pools, options.Settings, out)
		}

		var tally teardownTally
		options.Observe = tally.observe

		switch err := daemon.Run(command.Context(), options); {
		case errors.Is(err, controller.ErrNothingToTearDown):
			fmt.Fprintf(out, "Nothing to give back: %v.\nIf machines are held, check --state-dir (%s), or give --framework-id.\n",
				err, options.Settings.StateDir)
		case errors.Is(err, store.ErrInUse):
			return fmt.Errorf("the state directory %s is %w: stop that controller first; its nodes and jobs keep running",
				options.Settings.StateDir, store.ErrInUse)
		case err != nil:
			return explainEnd(fmt.Errorf("machines returned: %d, but %w", tally.returned, err))
		case command.Context().Err() != nil:
			return errors.New("interrupted before everything was given back; run it again to carry on")
		default:
			fmt.Fprintf(out, "Everything is given back, and hpcpool has left %s. Machines returned: %d.\n", options.Settings.LenderTitle, tally.returned)
		}
		if len(tally.kept) > 0 {
			fmt.Fprintln(out, "These entries stay on the head for a drain, a reservation or a job. Delete them there afterwards:", strings.Join(tally.kept, ", "))
		}
		if tally.unasked != "" {
			fmt.Fprintln(out, "The head lists no other borrowed node of these pools. Mesos could not be asked:", tally.unasked)
		}
		return nil
	}
	return command
}

// teardownTally gathers what the last lines say.
type teardownTally struct {
	returned int
	// unasked is why Mesos could not be asked for namesakes.
	unasked string
	// kept has the hosts whose entries are pinned.
	kept []string
}

func (t *teardownTally) observe(plan grow.Plan) {
	for _, event := range plan.Events {
		switch {
		case event.To == heartbeat.Closed:
			t.returned++
		case event.Reason == grow.ReasonEntryKept && event.Kind == grow.Noticed:
			t.kept = append(t.kept, plain.Line(event.Host))
		case event.Reason == grow.ReasonNamesakesUnknown:
			t.unasked = plain.Line(event.Detail)
		}
	}
}

// showTeardown prints a line whenever the progress changes.
func showTeardown(ctx context.Context, pools *controller.Controller, settings *config.Settings, out io.Writer) {
	const notActiveGrace, shortestRest, restFactor = 2 * time.Second, 250 * time.Millisecond, 20
	began, rest, shown := time.Now(), shortestRest, ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		line, asked := shown, time.Now()
		if status, err := pools.Describe(ctx, grow.Selection{Urgent: 100}); err == nil {
			line = teardownProgress(status, settings.LenderTitle)
		} else if settings.StateURL != "" && shown == "" && time.Since(began) > notActiveGrace {
			line = "waiting to be elected in ZooKeeper; stop the other controllers"
		}
		// Each look walks all nodes, and holds up the control loop meanwhile.
		rest = max(shortestRest, restFactor*time.Since(asked))
		if line != shown {
			shown = line
			fmt.Fprintln(out, time.Now().Format(time.TimeOnly), plain.Line(line))
		}
	}
}

func teardownProgress(status grow.Status, from lender.Title) string {
	const namesShown = 5
	var busy []string
	held, withJobs := 0, 0
	for _, p := range status.Pools {
		held, withJobs = held+p.States.Total(), withJobs+p.Busy.Nodes
	}
	for _, n := range status.Nodes {
		if n.Entry.Activity == hpcclient.Busy || n.MayHoldJob && n.Entry.Activity != hpcclient.Idle && !n.ReadAt.IsZero() {
			busy = append(busy, n.Name)
		}
	}
	line := fmt.Sprintf("nodes left: %d", held)
	if len(busy) > 0 {
		line += fmt.Sprintf(", of which %d wait for jobs: %s", max(len(busy), withJobs), strings.Join(busy[:min(len(busy), namesShown)], ", "))
	}
	if !status.Connected {
		line += fmt.Sprintf("; waiting for %s, which may know of more", from)
	} else if held == 0 {
		line += "; checking that no task or entry comes back"
	}
	for _, alert := range status.Alerts {
		if alert.Pool == "" && alert.Reason != grow.ReasonUnservedDemand {
			line += fmt.Sprintf("; %s: %s", alert.Reason, alert.Detail)
		}
	}
	return line
}
