package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// Exit codes are part of the command line's promise to scripts.
const (
	exitFailed   = 1
	exitBadInput = 2
	// exitUnreachable means that no controller answered at --addr.
	exitUnreachable = 3
	// exitAttention means that the command worked, and found an alert or a failed check.
	exitAttention = 4
	// exitReplaced means that another controller took over the framework.
	exitReplaced = 5
)

// exitError chooses the exit code. Without a cause, nothing is printed.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func badInput(cause error) error { return &exitError{exitBadInput, cause} }

// withExitCode makes any other error of a command, or of its subcommands, a plain failure.
func withExitCode(command *cobra.Command) *cobra.Command {
	for _, child := range command.Commands() {
		withExitCode(child)
	}
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			err := run(command, args)
			if _, coded := errors.AsType[*exitError](err); err != nil && !coded {
				return &exitError{exitFailed, err}
			}
			return err
		}
	}
	return command
}
