package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func init() { register(newSlurmDemoCommand) }

func newSlurmDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo-slurm",
		Short: "Watch the controller run an MPI job on a real, private Slurm cluster",
		Long: `Starts real slurmctld, slurmrestd and munge with no nodes, beside a simulated Mesos
whose machines really run their tasks. A two-node MPI job is submitted, and the
controller borrows two machines for it and gives them back.

All of it runs in private namespaces, which is why it needs root. It touches no
Slurm cluster or configuration on this machine, and leaves nothing behind.`,
		Example: "  sudo hpcpool demo-slurm",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			if slurmlab.Isolated() {
				err = slurmlab.Demo(command.Context(), command.OutOrStdout(), program)
			} else {
				err = runIsolated(command.Context(), command.OutOrStdout(), program, command.Name())
			}
			if command.Context().Err() != nil {
				err = nil // Ctrl-C is a way to end a demo.
			}
			return err
		},
	}
}

// runIsolated runs this program again, in namespaces that end with it.
func runIsolated(ctx context.Context, out io.Writer, program, subcommand string) error {
	missing := slurmlab.Missing()
	if _, err := exec.LookPath(slurmlab.MPICompiler); err != nil && missing == "" {
		missing = slurmlab.MPICompiler
	}
	if missing != "" {
		return fmt.Errorf("it needs %s: run it %s", missing, slurmlab.Install)
	}
	again := exec.CommandContext(ctx, program, subcommand)
	again.Stdout, again.Stderr = out, os.Stderr
	slurmlab.Isolate(again)
	err := again.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		// It has said why.
		return &exitError{code: exitFailed}
	}
	return err
}
