package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// openingsShown is how many of each window's next openings are listed.
const openingsShown = 3

func init() { register(newCheckConfigCommand) }

func newCheckConfigCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check-config [FILE] " + positionalUsage,
		Short: "Check the settings, and show what run would use",
		Long: `Reads FILE, the flags and the HPCPOOL_* variables as run would, and contacts
nothing. Prints every error with its place and exits 2, or else prints each setting
with where it came from, each pool's command, and the next scheduled windows.`,
		Example: `  hpcpool check-config site.yaml
  hpcpool check-config site.yaml --max-nodes 4 --json`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	source := config.AddFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := source.LoadFileFirst(args)
		report := newConfigReport(settings, err, time.Now())
		switch {
		case *asJSON:
			if err := printIndented(command.OutOrStdout(), report); err != nil {
				return err
			}
			if !report.Valid {
				return badInput(nil)
			}
			return nil
		case err != nil:
			return badInput(err)
		}
		return report.write(command.OutOrStdout())
	}
	return command
}

type configReport struct {
	Valid    bool             `json:"valid"`
	Errors   []string         `json:"errors"`
	Warnings []string         `json:"warnings"`
	Settings []checkedSetting `json:"settings,omitempty"`
	Pools    []checkedPool    `json:"pools,omitempty"`
}

type checkedPool struct {
	Name     string           `json:"name"`
	Settings []checkedSetting `json:"settings"`
	Command  []string         `json:"command"`
	Windows  []checkedWindow  `json:"windows"`
}

// checkedSetting has Values if it is a list, and otherwise Value.
type checkedSetting struct {
	Key    string   `json:"key"`
	Value  *string  `json:"value,omitempty"`
	Values []string `json:"values,omitempty"`
	From   string   `json:"from"`
}

type checkedWindow struct {
	Name string `json:"name"`
	// Opens is left out if the window is open now, and Closes if no end is in sight.
	Opens  time.Time `json:"opens,omitzero"`
	Closes time.Time `json:"closes,omitzero"`
}

func newConfigReport(settings *config.Settings, loadErr error, now time.Time) configReport {
	report := configReport{Valid: loadErr == nil, Errors: []string{}, Warnings: []string{}}
	if loadErr != nil {
		report.Errors = strings.Split(loadErr.Error(), "\n")
		return report
	}
	report.Warnings = append(report.Warnings, settings.Warnings...)
	report.Settings = checkedSettings(settings.Effective.Site)
	for _, pool := range settings.Effective.Pools {
		checked := checkedPool{pool.Name, checkedSettings(pool.Values), pool.Command, []checkedWindow{}}
		if pool.Schedule != nil {
			for _, opening := range pool.Schedule.Upcoming(now, openingsShown) {
				checked.Windows = append(checked.Windows, checkedWindow{opening.Window, opening.From, opening.Until})
			}
		}
		report.Pools = append(report.Pools, checked)
	}
	return report
}

func checkedSettings(values []config.Value) []checkedSetting {
	settings := make([]checkedSetting, len(values))
	for i, value := range values {
		settings[i] = checkedSetting{Key: value.Key, From: value.From}
		if value.IsList {
			settings[i].Values = value.Texts
		} else {
			settings[i].Value = &value.Texts[0]
		}
	}
	return settings
}

func (r configReport) write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	writeCheckedSettings(table, "Site", r.Settings)
	for _, pool := range r.Pools {
		writeCheckedSettings(table, "Pool "+pool.Name, pool.Settings)
		fmt.Fprintf(table, "  Each machine runs:\n    %s\n\n", plain.Line(quotedArguments(pool.Command)))
		if len(pool.Windows) == 0 {
			continue
		}
		fmt.Fprintln(table, "  Next windows:")
		for _, window := range pool.Windows {
			fmt.Fprintf(table, "    %s\t%s\tuntil %s\n", plain.Line(window.Name), windowTime(window.Opens, "open now"), windowTime(window.Closes, "further notice"))
		}
		fmt.Fprintln(table)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(table, "warning:", warning)
	}
	fmt.Fprintln(table, "The settings are valid.")
	return table.Flush()
}

// writeCheckedSettings puts the value last, where a long one widens no column.
func writeCheckedSettings(table io.Writer, title string, settings []checkedSetting) {
	fmt.Fprintf(table, "%s\n  KEY\tFROM\tVALUE\n", title)
	for _, setting := range settings {
		key, from, texts := setting.Key, plain.Line(setting.From), setting.Values
		if setting.Value != nil {
			texts = []string{*setting.Value}
		}
		for _, text := range texts {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", key, from, plain.Line(text))
			key, from = "", ""
		}
	}
	fmt.Fprintln(table)
}

// quotedArguments shows where each argument ends. It is for reading, not for a shell.
func quotedArguments(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		if quoted[i] = arg; arg == "" || strings.ContainsAny(arg, ` "`) {
			quoted[i] = `"` + strings.ReplaceAll(arg, `"`, `\"`) + `"`
		}
	}
	return strings.Join(quoted, " ")
}

func windowTime(t time.Time, ifZero string) string {
	if t.IsZero() {
		return ifZero
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}
