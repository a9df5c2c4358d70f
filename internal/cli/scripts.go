package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/scripts"
)

func init() { register(newScriptsCommand) }

func newScriptsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "scripts DIR",
		Short: "Write out the setup scripts that run on borrowed machines",
		Long: `Writes the node setup scripts into DIR, and lists them. Copy the one you need to
a folder of each machine that only administrators can write, or serve it at a URL.
A file that you have changed is never overwritten.`,
		Example: `  hpcpool scripts "C:\Program Files\hpcpool"`,
		Args:    nameArgument("folder", true),
		RunE: func(command *cobra.Command, args []string) error {
			paths, err := scripts.Write(args[0])
			for _, path := range paths {
				fmt.Fprintln(command.OutOrStdout(), path)
			}
			return err
		},
	}
}
