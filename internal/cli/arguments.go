package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// nameArgument takes one name. An empty one, as from a script's unset variable, must not mean all.
func nameArgument(what string, required bool) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return fmt.Errorf("name one %s at a time, not %d", what, len(args))
		case len(args) == 0 && required:
			return fmt.Errorf("name the %s", what)
		case len(args) == 1 && strings.TrimSpace(args[0]) == "":
			return fmt.Errorf("the name of the %s is empty", what)
		}
		return nil
	}
}

func optionalName(args []string) string { return strings.TrimSpace(strings.Join(args, "")) }

// noArguments is for a command without subcommands, where cobra would speak of an unknown one.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("this command takes no arguments, but got %q", args[0])
	}
	return nil
}

// settingArguments catches "run site.yaml", which check-config's own form invites.
func settingArguments(_ *cobra.Command, args []string) error {
	if len(args) == 1 {
		if extension := strings.ToLower(filepath.Ext(args[0])); extension == ".yaml" || extension == ".yml" {
			return fmt.Errorf("give the file as --config %s", args[0])
		}
	}
	return nil
}
