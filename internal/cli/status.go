package cli

import (
	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func init() { register(newStatusCommand) }

func newStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a running controller's connections, alerts, pools and nodes",
		Long: `Shows what a running controller sees. Of many nodes it shows those that most need
a look, unless --all is given. JSON always has them all.

The exit code is 0 even with alerts, unless --check is given, and 3 if no
controller answers.`,
		Example: `  hpcpool status
  hpcpool status --state-dir /var/lib/hpcpool --all
  hpcpool status --addr head01:8350 --ca ca.pem --token-file token --check`,
		Args: noArguments,
	}
	r := addRemoteFlags(command)
	all := command.Flags().Bool("all", false, "show every node, alert and quarantined host")
	check := command.Flags().Bool("check", false, "exit with 4 if there is an alert, an active controller is not ready, or a standby cannot reach ZooKeeper")
	command.RunE = func(command *cobra.Command, _ []string) error {
		view := statusView{all: *all}
		view.colour = plain.WantsColour(command.OutOrStdout())
		err := askController(command, r, func(client *api.Client) (_ api.Status, err error) {
			view.url = client.URL()
			nodes := grow.Selection{Urgent: mostNodesShown}
			if *all || r.json {
				nodes = grow.Selection{All: true}
			}
			view.status, err = client.Status(command.Context(), nodes)
			return view.status, err
		}, func(api.Status) string { return view.text() })
		if s := view.status; err == nil && *check && (len(s.Alerts) > 0 || s.Role == api.Active && !s.Ready || s.Waiting != nil && s.Waiting.CutOff) {
			return &exitError{code: exitAttention}
		}
		return err
	}
	return command
}
