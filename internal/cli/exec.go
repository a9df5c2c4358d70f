package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/cli/batch"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newExecCommand) }

// The exit codes that only exec has. But for 10, they are what timeout(1) and shells give.
var execExitCodes = map[batch.Outcome]int{batch.Failed: 10, batch.TimedOut: 124, batch.Interrupted: 130}

const exitClosedPipe = 141

func newExecCommand() *cobra.Command {
	var f execFlags
	command := &cobra.Command{
		Use:   "exec --mesos ADDRESS [flags] -- COMMAND [ARG...]",
		Short: "Run a command or an MPI job straight on Mesos machines",
		Long: `Runs a command as one or more Mesos tasks, and shows their output line by line,
marked with the rank. Each gets HPCPOOL_RANK and HPCPOOL_SIZE. It needs no
controller, no head node and, unless it runs MPI, nothing on the machines.

Exit codes: 0 every rank succeeded, 10 a rank failed, 124 --timeout ran out,
130 interrupted, 141 the output pipe closed, 2 bad input, 1 any other fault.`,
		Example: `  hpcpool exec --mesos mesos1 -n 4 -- hostname
  hpcpool exec --mesos mesos1 -n 20 --whole-node -g Render -t 2h --uri https://files/burn.tgz -- ./burn
  hpcpool exec --mesos mesos1 -n 500 -m 2g -r 2 --expand -- render --frame {{rank}}
  hpcpool exec --mesos mesos1 -n 2 -p 1 --shell -- 'df -h | grep scratch'
  hpcpool exec --mesos mesos1 --mpi --mpi-trust-network -n 64 -p 16 -- /shared/bin/pingpong`,
		RunE: func(command *cobra.Command, args []string) error {
			job, err := f.job(args)
			if err != nil {
				return badInput(err)
			}
			// A closed pipe must fail the write, not end the process with its tasks still running.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx, release := untilHangUp(command.Context())
			defer release()
			out, errOut := command.OutOrStdout(), command.ErrOrStderr()
			result, err := batch.Run(ctx, job, &batch.Console{
				Stdout: batch.Screen{Writer: out, Terminal: plain.IsTerminal(out)},
				Stderr: batch.Screen{Writer: errOut, Terminal: plain.IsTerminal(errOut)},
				JSON:   f.json, Quiet: f.quiet,
			})
			if err != nil {
				return badInput(err)
			}
			return execExit(result)
		},
	}
	f.define(command.Flags())
	return command
}

// untilHangUp takes a closed terminal for Ctrl-C, unless nohup has said not to.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func execExit(result batch.Result) error {
	if code, ok := execExitCodes[result.Outcome]; ok {
		return &exitError{code, result.Err}
	}
	if errors.Is(result.Err, syscall.EPIPE) {
		return &exitError{code: exitClosedPipe}
	}
	return result.Err
}
