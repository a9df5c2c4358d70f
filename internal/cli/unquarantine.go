package cli

import (
	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newUnquarantineCommand) }

func newUnquarantineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "unquarantine HOST",
		Short: "Let a host that failed setup be borrowed again",
		Long: `Forgets a host's failed setups, which ends its quarantine. A pool that has slowed
down after many failures tries again at once.`,
		Example: "  hpcpool explain node-07          # why did it fail?\n  hpcpool unquarantine node-07",
		Args:    nameArgument("host", true),
	}
	r := addRemoteFlags(command)
	command.ValidArgsFunction = r.completeNames(namesOfFailedHosts)
	command.RunE = func(command *cobra.Command, args []string) error {
		return steerController(command, r, func(client *api.Client) (api.Outcome, error) {
			return client.Unquarantine(command.Context(), api.UnquarantineRequest{Host: optionalName(args)})
		})
	}
	return command
}
