package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/cli/demo"
)

func init() { register(newDemoCommand) }

func newDemoCommand() *cobra.Command {
	options := demo.Options{Version: version()}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch the controller grow and shrink a simulated cluster",
		Long: `Runs the real controller against a simulated Mesos master and HPC Pack head node
on loopback. Two pools grow, run a job each, and shrink to zero.`,
		Example: "  hpcpool demo\n  hpcpool demo --keep",
		Args:    noArguments,
		// Variables meant for a real controller must not reach the demo.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE: func(command *cobra.Command, _ []string) error {
			err := demo.Run(command.Context(), command.OutOrStdout(), options)
			if _, bad := errors.AsType[demo.BadOptionError](err); bad {
				return badInput(err)
			}
			return err
		},
	}
	command.Flags().BoolVar(&options.Keep, "keep", false, "leave the cluster and the controller up until Ctrl-C")
	command.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:0", "the `ADDRESS` of the controller's page and API")
	return command
}
