package cli

import (
	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() {
	register(newDrainCommand, newPauseCommand, newResumeCommand, newRecycleCommand, newReloadCommand)
}

// steering makes a command send the change for its argument, which is one of the names, to a running controller.
func steering(command *cobra.Command, changeFor func(name string) (api.Change, error), names ...nameKind) *cobra.Command {
	r := addRemoteFlags(command, names...)
	command.RunE = func(command *cobra.Command, args []string) error {
		change, err := changeFor(optionalName(args))
		if err != nil {
			return badInput(err)
		}
		return askController(command, r, func(client *api.Client) (api.Outcome, error) {
			return client.Apply(command.Context(), change)
		}, showOutcome)
	}
	return command
}

func showOutcome(outcome api.Outcome) string { return plain.Line(outcome.Message) + "\n" }

func newDrainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "drain NODE",
		Short: "Give a node back to the lender once its jobs have ended",
		Long: `Takes a node out of service, and returns its machine once it has no job. The
command does not wait for that. Demand does not cancel this drain, but the pool
may borrow the machine again afterwards.`,
		Example: "  hpcpool drain node-07\n  hpcpool drain node-07 --force     # ends its jobs",
		Args:    nameArgument("node", true),
	}
	force := command.Flags().Bool("force", false, "return it now, and end any job on it")
	return steering(command, func(node string) (api.Change, error) { return api.DrainRequest{Node: node, Force: *force}, nil }, heldNodes)
}

func newResumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "resume [POOL]",
		Short:   "End the pause of a pool, or of all pools",
		Example: "  hpcpool resume\n  hpcpool resume gpu",
		Args:    nameArgument("pool", false),
	}
	return steering(command, func(pool string) (api.Change, error) { return api.ResumeRequest{Pool: pool}, nil }, allPools)
}

func newRecycleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recycle [POOL]",
		Short: "Replace every node of a pool, or of all pools, a few at a time",
		Long: `Replaces the nodes that are held now, as after a new image, a tenth at a time.
New nodes join before old ones are drained, where the maximum allows. Jobs are
waited for, as in any drain. While new nodes fail, no more old ones go. A recycle
survives a restart.`,
		Example: "  hpcpool reload && hpcpool recycle gpu\n  hpcpool recycle gpu --cancel",
		Args:    nameArgument("pool", false),
	}
	cancel := command.Flags().Bool("cancel", false, "keep the old nodes that are not draining yet")
	return steering(command, func(pool string) (api.Change, error) { return api.RecycleRequest{Pool: pool, Cancel: *cancel}, nil }, allPools)
}

func newReloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reload",
		Short: "Have a running controller read its configuration again",
		Long: `Applies the controller's file as it is now, whole or not at all. A pool that is
added starts, and one that is removed is drained. If the file is refused, every
error is printed, the exit code is 2, and the old configuration stays.`,
		Example: "  hpcpool check-config site.yaml\n  hpcpool reload --state-dir /var/lib/hpcpool",
		Args:    noArguments,
	}
	return steering(command, func(string) (api.Change, error) { return api.ReloadRequest{}, nil })
}
