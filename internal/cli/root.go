// Package cli is the command line: flags in, one call, output out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Execute runs one command line, and returns its exit code.
func Execute(args []string) int {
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
	if message := errorText(err); message != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", command.CommandPath(), message)
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	// Only cobra's own complaints about the command line come without a code.
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return exitBadInput
}

// errorText is safe for a terminal. Cobra indents its suggestions with a tab, which would be spelt out.
func errorText(err error) string {
	return plain.Lines(strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hpcpool",
		Short: "Grow and shrink an HPC cluster with machines borrowed from Kubernetes or Mesos",
		Long: `hpcpool polls an HPC head node for demand, borrows whole machines from Kubernetes or
Mesos, makes them compute nodes, and gives them back when they are idle or dead.

Every flag but --force can also be set by a variable: --idle-timeout is HPCPOOL_IDLE_TIMEOUT.

Exit codes: 1 failed, 2 bad input, 3 no controller answers, 4 a check found
trouble, 5 another controller took over.`,
		Example:           "  hpcpool demo",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return completeFlags(command.Flags()) },
	}
	root.SetVersionTemplate(thisBuild().String() + "\n")
	for _, newCommand := range commands {
		root.AddCommand(withExitCode(newCommand()))
	}
	addConfigFlags(root)
	readNumbersAsDecimal(root)
	groupCommands(root)
	return root
}

// groupCommands sorts the help by what its reader has come to do.
func groupCommands(root *cobra.Command) {
	for _, group := range []struct {
		title string
		names []string
	}{
		{"Try it, with no cluster:", []string{"demo", "demo-slurm", "lab", "replay"}},
		{"Set up and run:", []string{"check-config", "doctor", "run", "scripts", "service", "teardown"}},
		{"Ask:", []string{"explain", "log", "status", "usage"}},
		{"Steer:", []string{"drain", "lease", "pause", "quarantine", "reclaim", "recycle", "reload", "resume", "unquarantine"}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range root.Commands() {
			if slices.Contains(group.names, command.Name()) {
				command.GroupID = group.title
			}
		}
	}
}

// commands is filled by the commands' own files.
var commands []func() *cobra.Command

func register(constructors ...func() *cobra.Command) { commands = append(commands, constructors...) }
