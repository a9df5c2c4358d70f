package cli

import (
	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newReloadCommand) }

func newReloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reload",
		Short: "Have a running controller read its configuration again",
		Long: `Applies the controller's file as it is now, whole or not at all. A pool that is
added starts, and one that is removed is drained. If the file is refused, every
error is printed, the exit code is 2, and the old configuration stays.`,
		Example:           "  hpcpool check-config site.yaml\n  hpcpool reload --state-dir /var/lib/hpcpool",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r := addRemoteFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return steerController(command, r, func(client *api.Client) (api.Outcome, error) { return client.Reload(command.Context()) })
	}
	return command
}
