package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func newPauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pause [POOL]",
		Short: "Hold a pool, or all pools, at the present size",
		Long: `A paused pool borrows nothing, and starts to return nothing. Jobs run on, and
setups and drains that are under way are finished. A pause survives a restart.

A TIME is 18:00 (the next one), "2027-03-01 06:00" or 2027-03-01T06:00:00Z, in the
local zone unless it names another.`,
		Example: "  hpcpool pause                # every pool, until 'hpcpool resume'\n  hpcpool pause gpu --for 2h\n  hpcpool pause gpu --until 18:00",
		Args:    nameArgument("pool", false),
	}
	length := command.Flags().String("for", "", "end the pause after this `DURATION`")
	until := command.Flags().String("until", "", "end the pause at this `TIME`")
	for _, name := range []string{"for", "until"} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
	return steering(command, func(pool string) (_ api.Change, err error) {
		request := api.PauseRequest{Pool: pool}
		switch flags := command.Flags(); {
		case flags.Changed("for") && flags.Changed("until"):
			err = errors.New("give --for or --until, not both")
		case flags.Changed("for"):
			request.Until, err = pauseFor(*length, time.Now())
		case flags.Changed("until"):
			request.Until, err = pauseUntil(*until, time.Now())
		}
		return request, err
	}, allPools)
}

func pauseFor(text string, now time.Time) (time.Time, error) {
	length, err := units.ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("--for: %w", err)
	}
	if length < time.Second {
		return time.Time{}, errors.New("--for: give 1s or more, or leave it out to pause until 'hpcpool resume'")
	}
	return now.Add(length), nil
}

func pauseUntil(text string, now time.Time) (time.Time, error) {
	// The log's reader takes a time of day for the latest one. Seen from tomorrow, that is the next one.
	tomorrow := now.AddDate(0, 0, 1)
	span, err := review.ParseRange("", text, tomorrow)
	// It also takes durations, which give themselves away by moving with the clock.
	moved, _ := review.ParseRange("", text, tomorrow.Add(time.Nanosecond))
	switch {
	case moved.Until.Sub(span.Until) == time.Nanosecond:
		return time.Time{}, fmt.Errorf("--until %.60q is a duration: use --for", text)
	case err != nil || span.Until.IsZero():
		return time.Time{}, fmt.Errorf(`--until %.60q is not a time: write 18:00, "2027-03-01 06:00" or 2027-03-01T06:00:00Z`, text)
	case !span.Until.After(now):
		return time.Time{}, fmt.Errorf("--until %.60q has passed: it is now %s", text, now.Format(time.DateTime))
	}
	return span.Until, nil
}
