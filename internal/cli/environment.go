package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
)

// applyEnvironment sets each flag that the command line left out from its
// HPCPOOL_* variable. An empty variable counts as unset.
func applyEnvironment(flags *pflag.FlagSet) error {
	var faults []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := config.Variable(flag.Name)
		text := os.Getenv(variable)
		// Cobra acts on --help before this runs, and a forgotten variable must not end jobs.
		if text == "" || flag.Changed || config.Owns(flag) || flag.Name == "help" || flag.Name == "force" {
			return
		}
		items := []string{text}
		if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			items = config.VariableItems(text)
		}
		for _, item := range items {
			if err := flags.Set(flag.Name, item); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w; mend or unset the variable", variable, err))
			}
		}
	})
	if len(faults) > 0 {
		return badInput(errors.Join(faults...))
	}
	return nil
}
