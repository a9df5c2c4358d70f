package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/cli/doctor"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [flags] " + positionalUsage,
		Args:  settingArguments,
		Short: "Check that run would work here, and change nothing",
		Long: `Takes the settings of 'hpcpool run', and checks when each certificate and token
expires, each head node and the shape of its replies, the groups, the lender, which
machines each pool could borrow, and the state directory. Each failure names its
mend. Run it as the account that the controller runs as.

For Mesos it checks each master, the login and the roles. For Kubernetes it checks
the API server, the rights, the quota and the admission of each pool's pod.
For Slurm it checks the token, slurmrestd, the partitions and slurm.conf's settings.

It is safe beside a running controller. It only reads from the head. In Kubernetes
it creates pods only as a dry run. To Mesos it subscribes for a moment as a framework
of its own, NAME-doctor, which gets no offers.

It exits 0 if no check failed, 4 if one did, and 2 if the settings have errors.`,
		Example: `  hpcpool doctor --config site.yaml
  hpcpool doctor --config site.yaml --json > doctor.json`,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	limit := 30 * time.Second
	command.Flags().Var((*units.Duration)(&limit), "check-timeout", "time limit for each check")
	source := config.AddFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		if limit == 0 {
			return badInput(errors.New("--check-timeout: 0 leaves no time: give a positive duration, such as 30s"))
		}
		settings, err := source.Load(args)
		if err != nil {
			return badInput(err)
		}
		report := doctor.Run(command.Context(), settings, limit, time.Now())
		if command.Context().Err() != nil {
			return errors.New("interrupted")
		}
		if out := command.OutOrStdout(); *asJSON {
			err = printIndented(out, report)
		} else {
			err = report.WriteText(out, plain.WantsColour(out))
		}
		if err == nil && report.Failed > 0 {
			return &exitError{code: exitAttention}
		}
		return err
	}
	return command
}
