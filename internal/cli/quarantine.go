package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newQuarantineCommand, newUnquarantineCommand) }

func newQuarantineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "quarantine HOST",
		Short: "Keep a host from being borrowed for a time",
		Long: `Keeps a host out until a time, whether or not it was ever borrowed. If it is held,
it is returned once its jobs have ended. A quarantine survives a restart.

` + timeHelp,
		Example: "  hpcpool quarantine node-07 --for 1w",
		Args:    nameArgument("host", true),
	}
	endFrom := addEndFlags(command, "quarantine", "now")
	return steering(command, func(host string) (api.Change, error) {
		until, err := endFrom(time.Now())
		if err == nil && until.IsZero() {
			err = errors.New("give its end, as --for 1w or --until TIME; a constraint keeps a host out for good")
		}
		return api.QuarantineRequest{Host: host, Until: until}, err
	}, heldNodes)
}

func newUnquarantineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "unquarantine HOST",
		Short: "Let a quarantined host be borrowed again",
		Long: `Forgets a host's failed setups, which ends its quarantine. A pool that has slowed
down after many failures tries again at once.`,
		Example: "  hpcpool explain node-07          # why did it fail?\n  hpcpool unquarantine node-07\n  hpcpool unquarantine --all",
	}
	all := command.Flags().Bool("all", false, "every host, those quarantined by hand too")
	command.Args = func(command *cobra.Command, args []string) error { return nameArgument("host", !*all)(command, args) }
	return steering(command, func(host string) (api.Change, error) {
		// HPCPOOL_ALL is meant for status, and must not widen a name.
		return api.UnquarantineRequest{Host: host, All: *all && host == ""}, nil
	}, failedHosts)
}
