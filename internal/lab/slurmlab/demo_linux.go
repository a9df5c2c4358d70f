package slurmlab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

const demoLimit = 80 * time.Second

// Demo starts a cluster with no nodes, and shows hpcpool, which is the given
// program, run a two-node MPI job on it. Like [Start], it needs [Isolate].
func Demo(ctx context.Context, out io.Writer, program string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, demoLimit, fmt.Errorf("the demo did not finish within %s", demoLimit))
	defer cancel()
	fmt.Fprintf(out, `Slurm is real here, in private namespaces that touch nothing of this machine's.
Mesos is simulated, but its %d machines really run their tasks.
The controller is the real one, with its timeouts cut to seconds.
`, usualCount)
	if err := Start(ctx); err != nil {
		return err
	}
	script, err := BuildMPIJob()
	if err != nil {
		return err
	}
	mesos, mesosFlags, err := StartMesos()
	if err != nil {
		return err
	}
	defer mesos.Close()

	id, err := Submit(script, "--nodes=2", "--job-name=mpi-sum")
	if err != nil {
		return err
	}
	queue, err := run("squeue", "--format=%5i %9P %8j %8T %5D %r")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe partition has no nodes, so a two-node MPI job waits:\n\n%s\n\nNow 'hpcpool run' starts:\n\n", queue)
	if err := control(ctx, out, program, mesosFlags, func() bool { return settled(mesos, id) }); err != nil {
		return fmt.Errorf("%w\nslurmctld's log ends:\n%s", err, Log("slurmctld"))
	}
	return sumUp(out, mesos, id)
}

// control runs the controller, with its log on out, until done.
func control(ctx context.Context, out io.Writer, program string, mesosFlags []string, done func() bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	controller := exec.CommandContext(ctx, program, slices.Concat([]string{"run", "--listen", "off"}, Flags(), mesosFlags)...)
	// Variables meant for a real controller must not reach this one.
	controller.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HPCPOOL_") })
	controller.Stdout, controller.Stderr = out, out
	controller.Cancel = func() error { return controller.Process.Signal(syscall.SIGTERM) }
	controller.WaitDelay = 10 * time.Second
	if err := controller.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		stop(errors.Join(errors.New("the controller ended"), controller.Wait()))
		close(ended)
	}()
	err := Await(ctx, done)
	if err == nil {
		// The controller's last look, which finds the records gone, ends the story.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	stop(nil)
	<-ended
	return err
}

// settled reports whether the job has ended, and every machine and record is gone.
func settled(mesos *lab.Lab, id string) bool {
	jobs, jobsErr := Jobs(id)
	nodes, nodesErr := Nodes()
	return jobsErr == nil && nodesErr == nil && len(jobs) == 1 && jobs[0].State != "PENDING" &&
		len(nodes) == 0 && len(mesos.Snapshot().LiveTasks()) == 0
}

func sumUp(out io.Writer, mesos *lab.Lab, id string) error {
	jobs, jobsErr := Jobs(id)
	nodes, nodesErr := Nodes()
	if err := errors.Join(jobsErr, nodesErr); err != nil {
		return err
	}
	if len(jobs) != 1 || jobs[0].State != "COMPLETED" {
		complaints, _ := os.ReadFile(Dir + "/" + id + ".err") // There is none if it never started.
		return fmt.Errorf("the job ended as %v, and said:\n%s", jobs, complaints)
	}
	seen := mesos.Snapshot()
	fmt.Fprintf(out, "\nThe job ran on %s, and printed:\n\n%s\n\nBorrowed %d machines and returned %d. Slurm has %d nodes on record.\n",
		jobs[0].Nodes, strings.Join(slices.Sorted(slices.Values(Output(id))), "\n"),
		seen.Launches, seen.Launches-len(seen.LiveTasks()), len(nodes))
	return nil
}
