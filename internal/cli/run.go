package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/lender"
)

func init() { register(newRunCommand) }

const positionalUsage = "[script_path setup_path headnode ssl_thumbprint client_cert]"

func newRunCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] " + positionalUsage,
		Args:  settingArguments,
		Short: "Run the controller",
		Long: `Borrows machines while the head node reports demand, and returns them when they
are idle or dead. Stopping it, even by force, leaves nodes and jobs running, and
the next start takes them over. To give everything back, use 'hpcpool teardown'.

The five arguments are those of hpcpack-mesos, and each also has a flag.
script_path and setup_path are paths on the borrowed machines.`,
		Example: `  hpcpool run --mesos master1,master2 "C:\Program Files\hpcpool\hpcpack-node.ps1" \\head01\REMINST\setup.exe head01 THUMBPRINT hpc.pem
  hpcpool run --lender kubernetes --image IMAGE --config site.yaml
  hpcpool run --config site.yaml
  hpcpool run --config site.yaml --dry-run`,
	}
	source := config.AddFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := daemonOptions(source, args)
		if err != nil {
			return err
		}
		options.Console = command.ErrOrStderr()
		return explainEnd(daemon.Run(command.Context(), options))
	}
	return command
}

func daemonOptions(source *config.Source, args []string) (daemon.Options, error) {
	load := func() (*config.Settings, error) { return source.Load(args) }
	settings, err := load()
	if err != nil {
		return daemon.Options{}, badInput(err)
	}
	return daemon.Options{Settings: settings, Reread: load, Version: version()}, nil
}

func explainEnd(err error) error {
	if _, replaced := errors.AsType[lender.ReplacedError](err); replaced {
		return &exitError{exitReplaced, fmt.Errorf("%w; this one steps aside, and has changed nothing since", err)}
	}
	return err
}
