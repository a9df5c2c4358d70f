package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/config/credential"
	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/daemon/winservice"
	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func init() { register(newServiceCommand) }

func newServiceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "service",
		Short: "Install or remove the Windows service",
		Long: `Runs the controller as a native Windows service. Use an elevated shell.
On Linux, use the systemd unit hpcpool.service instead.`,
		Example: "  hpcpool service install --config site.yaml\n  hpcpool service uninstall",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	name := command.PersistentFlags().String("name", "hpcpool", "the service's `NAME`, to have several on one machine")
	command.AddCommand(newServiceInstallCommand(name), newServiceUninstallCommand(name), newServiceRunCommand(name))
	for _, child := range command.Commands() {
		child.PreRunE = func(*cobra.Command, []string) error {
			if !winservice.Supported {
				return badInput(winservice.ErrNotWindows)
			}
			if err := winservice.CheckName(*name); err != nil {
				return badInput(err)
			}
			return nil
		}
	}
	return command
}

func newServiceInstallCommand(name *string) *cobra.Command {
	command := &cobra.Command{
		Use:   "install [flags] " + positionalUsage,
		Args:  settingArguments,
		Short: "Install the controller as a service that starts with Windows",
		Long: `Checks the settings, which are those of 'hpcpool run', and installs a service that
runs this program with them, in the present directory. Keep both where they are.

A service does not get this shell's HPCPOOL_* variables, and every user can read its
command line, so settings from variables and secrets in flags are refused.

Windows restarts the service after a failure, but not after bad settings (exit code
2) or when another controller has taken over (5). The cause is in the event log.`,
		Example: `  hpcpool service install --config site.yaml
  hpcpool service install --config lab.yaml --name hpcpool-lab --account 'NT SERVICE\hpcpool-lab'`,
	}
	var account winservice.Account
	command.Flags().StringVar(&account.Name, "account", "", "the `ACCOUNT` to run as, such as DOMAIN\\user (default: LocalSystem)")
	passwordFile := command.Flags().String("account-password-file", "", "`FILE` that holds the account's password, if it has one")
	source := config.AddFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		permission.ServiceAccount = cmp.Or(account.Name, permission.ServiceAccount)
		settings, err := source.Load(args)
		if err == nil {
			err = checkOwnProgram()
		}
		if err == nil {
			err = winservice.CheckSources(settings.Effective)
		}
		if err == nil {
			account.Password, err = accountPassword(account.Name, *passwordFile)
		}
		if err != nil {
			return badInput(err)
		}
		service := winservice.Service{Name: *name, Arguments: winservice.RunArguments(command.Flags(), args)}
		if service.Directory, err = os.Getwd(); err != nil {
			return err
		}
		if err := winservice.Install(service, account); err != nil {
			return err
		}
		out := command.OutOrStdout()
		for _, warning := range settings.Warnings {
			fmt.Fprintln(out, "warning:", plain.Line(warning))
		}
		fmt.Fprintf(out, "Installed the service %s. It runs in %s, and keeps its state and log in %s.\n",
			*name, plain.Line(service.Directory), plain.Line(settings.StateDir))
		if account.Name != "" {
			fmt.Fprintf(out, "%s needs the right to log on as a service, to read the settings' files, and to write the state.\n", plain.Line(account.Name))
		}
		fmt.Fprintf(out, "It starts with Windows. To start it now: Start-Service %s\n", *name)
		return nil
	}
	return command
}

// checkOwnProgram keeps others from replacing what Windows will start as the service.
func checkOwnProgram() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return permission.Check(program, permission.Protected)
}

func accountPassword(account, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if account == "" {
		return "", errors.New("--account-password-file: LocalSystem has no password: give --account too")
	}
	password, err := credential.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("--account-password-file: %w", err)
	}
	return password, nil
}

func newServiceUninstallCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop and remove the service, leaving nodes and jobs running",
		Long: `Stops the service and removes it. The state directory stays, and borrowed nodes keep
running until 'hpcpool teardown', or on Mesos until the failover timeout.`,
		Example: "  hpcpool service uninstall\n  hpcpool service uninstall --name hpcpool-lab",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			was, err := winservice.Uninstall(command.Context(), *name)
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), `Removed the service %s. Its state is kept, and borrowed nodes and their jobs keep running
until a controller takes them over, or on Mesos until the failover timeout.
To give them back, run this in PowerShell:
  %s
`, *name, plain.Line(was.TeardownCommand()))
			return nil
		},
	}
}

func newServiceRunCommand(name *string) *cobra.Command {
	command := &cobra.Command{Use: "run [flags] " + positionalUsage, Short: "What Windows starts", Hidden: true}
	directory := command.Flags().String("directory", ".", "the `DIR` from which relative paths start")
	source := config.AddFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		prepare := func() (func(context.Context) error, error) {
			if err := os.Chdir(*directory); err != nil {
				return nil, badInput(fmt.Errorf("%w: put the directory back, or install the service again from another", err))
			}
			options, err := daemonOptions(source, args)
			return func(ctx context.Context) error { return explainEnd(daemon.Run(ctx, options)) }, err
		}
		return winservice.Run(command.Context(), *name, winservice.Program{Prepare: prepare, Judge: judgeServiceEnd})
	}
	return command
}

// judgeServiceEnd matches RestartPreventExitStatus in the systemd unit. A restart
// after exitReplaced would take the framework back, and the two would fight for good.
func judgeServiceEnd(err error) (code int, retry bool) {
	code = exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	}
	return code, code != exitBadInput && code != exitReplaced
}
