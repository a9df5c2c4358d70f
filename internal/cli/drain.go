package cli

import (
	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newDrainCommand) }

func newDrainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "drain NODE",
		Short: "Give a node back to Mesos once its jobs have ended",
		Long: `Takes a node out of service, and returns its machine once it has no job. The
command does not wait for that. Demand does not cancel this drain, but the pool
may borrow the machine again afterwards.`,
		Example: "  hpcpool drain node-07\n  hpcpool drain node-07 --force     # ends its jobs",
		Args:    nameArgument("node", true),
	}
	r := addRemoteFlags(command)
	force := command.Flags().Bool("force", false, "return it now, and end any job on it")
	command.ValidArgsFunction = r.completeNames(func(status api.Status) (names []string) {
		for _, node := range status.Nodes {
			if node.State != heartbeat.Closed {
				names = append(names, node.Name)
			}
		}
		return names
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		return steerController(command, r, func(client *api.Client) (api.Outcome, error) {
			return client.Drain(command.Context(), api.DrainRequest{Node: optionalName(args), Force: *force})
		})
	}
	return command
}
