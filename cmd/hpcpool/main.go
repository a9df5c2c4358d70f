// Command hpcpool grows and shrinks an HPC cluster with machines borrowed from Mesos.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/plain"
)

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", command.CommandPath(), plain.Lines(message))
	}
	if exit := (*exitError)(nil); errors.As(err, &exit) {
		return exit.code
	}
	// Only cobra's own complaints about the command line come without a code.
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return exitBadInput
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hpcpool",
		Short: "Grow and shrink an HPC cluster with machines borrowed from Mesos",
		Long: `hpcpool polls an HPC head node for demand, borrows whole machines from Mesos,
makes them compute nodes, and gives them back when they are idle or dead.

Every flag but --force can also be set by a variable: --idle-timeout is HPCPOOL_IDLE_TIMEOUT.`,
		Example:           "  hpcpool demo",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return applyEnvironment(command.Flags()) },
	}
	for _, newCommand := range commands {
		root.AddCommand(withExitCode(newCommand()))
	}
	return root
}

// commands is filled by each command's own file.
var commands []func() *cobra.Command

func register(newCommand func() *cobra.Command) { commands = append(commands, newCommand) }
