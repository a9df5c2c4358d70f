package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() { register(newVersionCommand) }

// stamp is set by the release build.
var stamp string

func version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// buildReport is what version --json prints.
type buildReport struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() buildReport {
	return buildReport{Version: version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func (b buildReport) String() string {
	return fmt.Sprintf("hpcpool %s (%s, %s)", b.Version, b.Go, b.Platform)
}

func newVersionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "version",
		Short:             "Show this program's version",
		Long:              "Shows this program's version. 'hpcpool status' shows that of a running controller.",
		Example:           "  hpcpool version\n  hpcpool version --json",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *asJSON {
			return printIndented(command.OutOrStdout(), thisBuild())
		}
		_, err := fmt.Fprintln(command.OutOrStdout(), thisBuild())
		return err
	}
	return command
}
