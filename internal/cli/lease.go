package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newLeaseCommand) }

func newLeaseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lease",
		Short: "Hold a number of nodes for a time, whatever the demand",
		Long: `A lease's nodes are ready when it starts, and are replaced if they die. At its end
they are ordinary nodes again, so no job is ended. A lease survives a restart.`,
		Example: `  hpcpool lease create course --nodes 8 --from "Tue 14:00" --for 2h
  hpcpool lease list
  hpcpool lease delete course`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newLeaseCreateCommand(), newLeaseListCommand(), newLeaseDeleteCommand())
	return command
}

func newLeaseCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a lease, or resize or extend the one of that name",
		Long: `Makes a lease, or replaces the one of that name, which keeps its nodes. One that does
not fit beside the other leases and the schedules is refused, with exit code 2.

` + timeHelp,
		Example: `  hpcpool lease create course --nodes 8 --from "Tue 14:00" --for 2h --group course
  hpcpool lease create deadline --nodes 20 --pool gpu --wait`,
		Args: nameArgument("lease", true),
	}
	r, flags := addRemoteFlags(command, allLeases), command.Flags()
	nodes := flags.Int("nodes", 0, "how many nodes, `N` (required)")
	pool := addTextFlag(command, "pool", "the `POOL` that holds them, if there are several")
	group := addTextFlag(command, "group", "put them in this node `GROUP`; on Slurm, give them this feature")
	from := addTextFlag(command, "from", "have them ready at this `TIME`, or after this duration (default: now)")
	endFrom := addEndFlags(command, "lease", "its start")
	waits := flags.Bool("wait", false, "return only when the nodes are ready")

	// setTimes lets a command that is repeated after its lease has started mean the same start.
	setTimes := func(request *api.LeaseRequest, present api.Lease) (err error) {
		start := time.Now().Truncate(time.Second)
		hasStarted := present.State != "" && present.State != grow.LeaseEnded && !present.From.After(start)
		named, _ := units.ParseAhead(*from, present.From.Add(-time.Second).Local())
		switch {
		case hasStarted && (!flags.Changed("from") || named.Equal(present.From)):
			start = present.From
		case flags.Changed("from"):
			start, err = timeOrWait("from", *from, start)
			request.From = start
		}
		if err == nil {
			request.Until, err = endFrom(start)
		}
		return err
	}

	command.RunE = func(command *cobra.Command, args []string) error {
		if *nodes < 1 {
			return badInput(errors.New("give the number of nodes, as --nodes 8"))
		}
		return askController(command, r, func(client *api.Client) (api.Lease, error) {
			request := api.LeaseRequest{Pool: *pool, Nodes: *nodes, Group: *group}
			// Any error but that it does not exist comes up again below.
			present, _ := client.Lease(command.Context(), optionalName(args))
			if err := setTimes(&request, present); err != nil {
				return present, badInput(err)
			}
			lease, err := client.PutLease(command.Context(), optionalName(args), request)
			if err == nil && *waits {
				return awaitLease(command.Context(), client, lease, command.ErrOrStderr())
			}
			return lease, err
		}, func(lease api.Lease) string { return showLeases([]api.Lease{lease}) })
	}
	return command
}

// awaitLease outlasts a restart of the controller, as the lease does.
func awaitLease(ctx context.Context, client *api.Client, lease api.Lease, progress io.Writer) (api.Lease, error) {
	const pace, longestOutage = 500 * time.Millisecond, 2 * time.Minute
	if !plain.IsTerminal(progress) {
		progress = io.Discard
	}
	const wipe = "\r\x1b[K"
	defer fmt.Fprint(progress, wipe)
	for heardAt := time.Now(); lease.State != grow.LeaseReady; {
		if lease.State == grow.LeaseEnded {
			return lease, fmt.Errorf("the lease %s ended before its nodes were ready", lease.Name)
		}
		fmt.Fprint(progress, wipe, plain.Line(fmt.Sprintf("%s is %s: %d of %d ready, %d on their way", lease.Name, lease.State, len(lease.Hosts), lease.Nodes, lease.Arriving)))
		select {
		case <-ctx.Done():
			return lease, fmt.Errorf("stopped waiting; the lease stands until it ends, or until 'hpcpool lease delete %s'", lease.Name)
		case <-time.After(pace):
		}
		next, err := client.Lease(ctx, lease.Name)
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case err == nil:
			lease, heardAt = next, time.Now()
		case refused && refusal.Code == api.UnknownName:
			return lease, fmt.Errorf("the lease %s was deleted before its nodes were ready", lease.Name)
		case time.Since(heardAt) > longestOutage:
			return lease, err
		}
	}
	return lease, nil
}

func showLeases(leases []api.Lease) string {
	view := statusView{status: api.Status{Time: time.Now(), Leases: leases}, all: true}
	view.leases()
	return view.alone("There is no lease.")
}

func newLeaseListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Show the leases, and those that ended in the last day", Args: noArguments}
	r := addRemoteFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return askController(command, r, func(client *api.Client) (api.Leases, error) { return client.Leases(command.Context()) },
			func(list api.Leases) string { return showLeases(list.Leases) })
	}
	return command
}

func newLeaseDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "End a lease; its nodes finish their jobs", Args: nameArgument("lease", true)}
	r := addRemoteFlags(command, allLeases)
	command.RunE = func(command *cobra.Command, args []string) error {
		return askController(command, r, func(client *api.Client) (api.Outcome, error) {
			return client.DeleteLease(command.Context(), optionalName(args))
		}, showOutcome)
	}
	return command
}
