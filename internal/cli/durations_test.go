package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryDurationFlagTakesDays(t *testing.T) {
	var checked int
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.HasPrefix(flag.Value.Type(), "duration") {
				return
			}
			checked++
			if err := flag.Value.Set("1d"); err != nil {
				t.Errorf("%s --%s: %v", command.CommandPath(), flag.Name, err)
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	for _, newCommand := range commands {
		visit(newCommand())
	}
	if checked == 0 {
		t.Error("no flag is a duration")
	}
}
