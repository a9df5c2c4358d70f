package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newReclaimCommand) }

func newReclaimCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reclaim [HOST...]",
		Short: "Give machines back by a deadline, at the least cost in work",
		Long: `Returns a number of machines, or those named, by a deadline. The pool's maximum
stays that much below its present size until the reclaim ends or is cancelled.
Idle nodes go first, and then those whose jobs end in time. No job is ended
without --force, and then only at the deadline. A reclaim survives a restart.

The command prints the plan, and does not wait for it. The plan is made afresh
as jobs end; 'hpcpool reclaim list' shows how it stands.

` + timeHelp,
		Example: `  hpcpool reclaim --nodes 10 --by 18:00 --for 4h
  hpcpool reclaim --nodes 10 --by 2h --pool gpu --dry-run
  hpcpool reclaim node-07 node-08 --by "Fri 06:00" --force
  hpcpool reclaim cancel 1`,
		Args: cobra.ArbitraryArgs,
	}
	r, flags := addRemoteFlags(command, heldNodes), command.Flags()
	nodes := flags.Int("nodes", 0, "how many machines, `N`, unless hosts are named")
	by := addTextFlag(command, "by", "have them back at this `TIME`, or after this duration (required)")
	pool := addTextFlag(command, "pool", "take them from this `POOL` (default: from any)")
	endFrom := addEndFlags(command, "reclaim", "its deadline")
	force := flags.Bool("force", false, "at the deadline, end the jobs that are still in the way")
	dryRun := flags.Bool("dry-run", false, "only print the plan")

	command.RunE = func(command *cobra.Command, hosts []string) (err error) {
		request := api.ReclaimRequest{Pool: *pool, Nodes: *nodes, Hosts: hosts, Force: *force, DryRun: *dryRun}
		switch {
		case flags.Changed("nodes") == (len(hosts) > 0):
			err = errors.New("give either a number, as --nodes 10, or the names of hosts")
		case flags.Changed("pool") && strings.TrimSpace(*pool) == "":
			err = errors.New("the name of the pool is empty")
		case !flags.Changed("by"):
			err = errors.New("give the deadline, as --by 18:00, --by 2h or --by now")
		default:
			if request.By, err = timeOrWait("by", *by, time.Now().Truncate(time.Second)); err == nil {
				request.Until, err = endFrom(request.By)
			}
		}
		if err != nil {
			return badInput(err)
		}
		return askController(command, r, func(client *api.Client) (api.ReclaimOutcome, error) {
			return client.Reclaim(command.Context(), request)
		}, func(outcome api.ReclaimOutcome) string {
			view := statusView{status: api.Status{Time: time.Now()}, all: true}
			view.line(nil, outcome.Message)
			view.plan(outcome.Reclaim)
			return view.String()
		})
	}
	command.AddCommand(newReclaimListCommand(), newReclaimCancelCommand())
	return command
}

func (v *statusView) plan(r api.Reclaim) {
	rows := make([]statusRow, len(r.Plan))
	for i, n := range r.Plan {
		free, inTime := "now", "yes"
		switch {
		case n.Unreachable:
			free, inTime = "not known", "only if the lender can reach it"
		case n.Busy && n.FreeAt.IsZero():
			free, inTime = "not known", "perhaps"
		case n.Busy && n.InTime:
			free = "by " + v.clock(n.FreeAt)
		case n.Busy:
			free, inTime = "by "+v.clock(n.FreeAt), "only if its jobs end early"
		}
		rows[i].cells = []string{n.Node, plain.Join(", lease ", n.Pool, n.Lease), units.Some(n.Jobs), free, inTime}
	}
	v.table("NODE POOL JOBS FREE IN-TIME", rows, len(rows), "nodes")
}

func newReclaimListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Show the reclaims, and their plans as they stand", Args: noArguments}
	r := addRemoteFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return askController(command, r, func(client *api.Client) (api.Reclaims, error) { return client.Reclaims(command.Context()) },
			func(list api.Reclaims) string {
				view := statusView{status: api.Status{Time: time.Now()}, all: true}
				for reclaims := range slices.Chunk(list.Reclaims, 1) {
					view.status.Reclaims = reclaims
					view.reclaims()
					view.plan(reclaims[0])
				}
				return view.alone("There is no reclaim.")
			})
	}
	return command
}

func newReclaimCancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "cancel ID", Short: "End a reclaim: nodes that are draining come back, and machines may be borrowed again",
		Args: nameArgument("reclaim", true),
	}
	r := addRemoteFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		id, err := strconv.Atoi(optionalName(args))
		if err != nil {
			return badInput(fmt.Errorf("%.60q is not the number of a reclaim; 'hpcpool reclaim list' has them", args[0]))
		}
		return askController(command, r, func(client *api.Client) (api.Outcome, error) {
			return client.CancelReclaim(command.Context(), id)
		}, showOutcome)
	}
	return command
}
