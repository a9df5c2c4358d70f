package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const timeHelp = `A TIME is 18:00 or "Tue 14:00" (the next one), "2027-03-01 06:00" or
2027-03-01T06:00:00Z, in the local zone unless it names another.`

// addTextFlag adds a flag for which the shell offers no file names.
func addTextFlag(command *cobra.Command, name, usage string) *string {
	text := command.Flags().String(name, "", usage)
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	return text
}

// addEndFlags adds --for and --until. The function that it returns gives the end of
// something that starts at that time, or zero if neither flag is set.
func addEndFlags(command *cobra.Command, what, since string) func(start time.Time) (time.Time, error) {
	length := addTextFlag(command, "for", "end the "+what+" this `DURATION` after "+since)
	until := addTextFlag(command, "until", "end the "+what+" at this `TIME`")
	return func(start time.Time) (time.Time, error) {
		switch flags := command.Flags(); {
		case flags.Changed("for") && flags.Changed("until"):
			return time.Time{}, errors.New("give --for or --until, not both")
		case flags.Changed("for"):
			return endAfter(*length, start)
		case flags.Changed("until"):
			if _, err := units.ParseDuration(*until); err == nil {
				return time.Time{}, fmt.Errorf("--until %.60q is a duration: use --for", *until)
			}
			return timeAhead("until", *until, start)
		}
		return time.Time{}, nil
	}
}

func endAfter(text string, start time.Time) (time.Time, error) {
	length, err := units.ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("--for: %w", err)
	}
	if length < time.Second {
		return time.Time{}, errors.New("--for: give 1s or more, or leave it out for no end")
	}
	return start.Add(length), nil
}

// timeAhead reads a flag's time, which must not be before the earliest.
func timeAhead(flag, text string, earliest time.Time) (time.Time, error) {
	at, err := units.ParseAhead(text, earliest.Local())
	switch {
	case err != nil:
		return at, fmt.Errorf("--%s %.60q: %w", flag, text, err)
	case at.Before(earliest) && earliest.After(time.Now()):
		return at, fmt.Errorf("--%s %.60q is before the start, %s", flag, text, earliest.Local().Format(time.DateTime))
	case at.Before(earliest):
		return at, fmt.Errorf("--%s %.60q has passed: it is now %s", flag, text, time.Now().Format(time.DateTime))
	}
	return at, nil
}

// timeOrWait is timeAhead for a flag that also takes how long from now.
func timeOrWait(flag, text string, now time.Time) (time.Time, error) {
	if wait, err := units.ParseDuration(text); err == nil && wait >= 0 {
		return now.Add(wait), nil
	}
	at, err := timeAhead(flag, text, now)
	if err != nil && at.IsZero() {
		err = fmt.Errorf("%w; or a duration, such as 90m", err)
	}
	return at, err
}
