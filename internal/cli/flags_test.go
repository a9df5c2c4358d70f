package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// forEachFlag fails if no command has a flag whose type matches.
func forEachFlag(t *testing.T, types string, check func(name string, value pflag.Value)) {
	t.Helper()
	var checked int
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if regexp.MustCompile(types).MatchString(flag.Value.Type()) {
				checked++
				check(command.CommandPath()+" --"+flag.Name, flag.Value)
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	if visit(newRootCommand()); checked == 0 {
		t.Errorf("no flag is of the type %s", types)
	}
}

func TestEveryDurationFlagTakesDays(t *testing.T) {
	forEachFlag(t, "^duration", func(name string, value pflag.Value) {
		if err := value.Set("1d"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	})
}

func TestEveryNumberFlagIsDecimal(t *testing.T) {
	forEachFlag(t, "^int$", func(name string, value pflag.Value) {
		if err := value.Set("010"); err != nil || value.String() != "10" {
			t.Errorf("%s 010 gives %s, %v", name, value, err)
		}
		for text, why := range map[string]string{"0x10": "not a whole number", "1.5": "not a whole number", strings.Repeat("9", 20): "too large"} {
			if err := value.Set(text); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%s %s gives %v", name, text, err)
			}
		}
	})
}
