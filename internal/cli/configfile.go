package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
)

// addConfigFlags gives --config to every command that looks for a controller's state, and loads no settings.
func addConfigFlags(command *cobra.Command) {
	for _, child := range command.Commands() {
		addConfigFlags(child)
	}
	if looksForState(command.Flags()) {
		command.Flags().String("config", "", "the controller's YAML `FILE`, for its state_dir and token_file")
	}
}

func looksForState(flags *pflag.FlagSet) bool {
	stateDir := flags.Lookup("state-dir")
	return stateDir != nil && !config.Owns(stateDir)
}

// completeFlags fills in what the command line left out, by the same precedence as for run.
func completeFlags(flags *pflag.FlagSet) error {
	if err := applyEnvironment(flags); err != nil || !looksForState(flags) || !flags.Changed("config") {
		return err
	}
	path := flags.Lookup("config").Value.String()
	if path == "" {
		return badInput(errors.New("--config: the value is empty: name the file, or leave the flag out"))
	}
	contact, err := config.ReadContact(path)
	// A file that is broken or closed must not keep an operator from a controller that is named without it.
	if err != nil && !flags.Changed("state-dir") && !flags.Changed("addr") {
		return badInput(fmt.Errorf("%w\nTo do without the file, give --state-dir", err))
	}
	return errors.Join(setUnlessGiven(flags, "state-dir", contact.StateDir), setUnlessGiven(flags, "token-file", contact.TokenFile))
}

func setUnlessGiven(flags *pflag.FlagSet, name, value string) error {
	if flag := flags.Lookup(name); flag == nil || flag.Changed || value == "" {
		return nil
	}
	return flags.Set(name, value)
}
