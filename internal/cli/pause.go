package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

func newPauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pause [POOL]",
		Short: "Hold a pool, or all pools, at the present size",
		Long: `A paused pool borrows nothing, and starts to return nothing. Jobs run on, and
setups and drains that are under way are finished. A pause survives a restart.

` + timeHelp,
		Example: "  hpcpool pause                # every pool, until 'hpcpool resume'\n  hpcpool pause gpu --for 2h\n  hpcpool pause gpu --until 18:00",
		Args:    nameArgument("pool", false),
	}
	endFrom := addEndFlags(command, "pause", "now")
	onlyBorrowing := command.Flags().Bool("only-borrowing", false, "let nodes go back as usual")
	return steering(command, func(pool string) (api.Change, error) {
		until, err := endFrom(time.Now())
		return api.PauseRequest{Pool: pool, Until: until, OnlyBorrowing: *onlyBorrowing}, err
	}, allPools)
}
