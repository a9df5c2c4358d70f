package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func init() { register(newLabCommand) }

type labFlags struct {
	options            lab.Options
	agents, cores      int
	attributes, quirks []string
	machines           []string
	json               bool
}

// labAddresses is what --json prints.
type labAddresses struct {
	Mesos      string `json:"mesos"`
	HeadURL    string `json:"head_url"`
	ControlURL string `json:"control_url"`
	Thumbprint string `json:"ssl_thumbprint"`
	ClientCert string `json:"client_cert"`
	Principal  string `json:"mesos_principal,omitempty"`
	SecretFile string `json:"mesos_secret_file,omitempty"`
}

func newLabCommand() *cobra.Command {
	var f labFlags
	command := &cobra.Command{
		Use:   "lab",
		Short: "Serve a simulated Mesos master and HPC Pack head node, for rehearsals",
		Long: `Serves a simulated cluster on loopback until Ctrl-C, and prints the commands that
run a controller against it and submit a job. No command is really run without
--run-commands, which is for trying 'hpcpool exec' and setup scripts.

To make something go wrong, POST one of these to /hosts/NAME at the control address:

  {"machine": "kill"}         it loses power, and its jobs with it
  {"machine": "cut-off"}      Mesos loses touch with it, and its jobs run on
  {"machine": "bring-back"}
  {"setup": "fails", "output": "TEXT"}   for its later setups; also "hangs" or "works"

A quirk is one way in which a real head node might differ. The quirks are:
` + wrapList(lab.QuirkNames()),
		Example: "  hpcpool lab --agents 20 --cores 16 --boot-time 5s\n  hpcpool lab --attribute node_group:Render --quirk subtracts-free-cores\n" +
			`  hpcpool lab --machines "cn count=8" --machines "gpu count=2 cores=32 memory=256G gpus=4 node_group:GPU"`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	flags := command.Flags()
	flags.IntVar(&f.agents, "agents", 8, "how many machines Mesos has")
	flags.IntVar(&f.cores, "cores", 8, "the cores of each machine")
	flags.StringArrayVar(&f.attributes, "attribute", nil, "a `NAME:VALUE` for every machine; cores and os (windows_server, or this machine's with --run-commands) are there unless given")
	flags.StringArrayVar(&f.machines, "machines", nil, "a `KIND` of machine, in place of --agents: a name, then any of count=, cores=, memory=, gpus= and NAME:VALUE")
	flags.StringSliceVar(&f.quirks, "quirk", nil, "switch on these `QUIRKS`")
	f.options.BootTime = time.Second
	flags.Var((*units.Duration)(&f.options.BootTime), "boot-time", "from a task's launch until its node contacts the head")
	flags.Var((*units.Duration)(&f.options.StepTime), "step-time", "how long the head takes to provision, start, drain or remove a node")
	flags.StringVar(&f.options.MesosAddress, "mesos-listen", "127.0.0.1:0", "the master's loopback `ADDRESS`")
	flags.StringVar(&f.options.HeadAddress, "head-listen", "127.0.0.1:0", "the head node's loopback `ADDRESS`")
	flags.StringVar(&f.options.ControlAddress, "control-listen", "127.0.0.1:0", "the loopback `ADDRESS` that takes jobs and faults")
	flags.BoolVar(&f.options.RunCommands, "run-commands", false, "really run tasks' commands, on this machine and as you; the master then demands a login")
	flags.BoolVar(&f.json, "json", false, "print the addresses as one line of JSON")
	return command
}

func (f *labFlags) run(command *cobra.Command) error {
	if len(f.machines) > 0 && !command.Flags().Changed("agents") {
		f.agents = 0
	}
	if err := f.resolve(); err != nil {
		return badInput(err)
	}
	cluster, err := lab.Start(f.options)
	if err != nil {
		return err
	}
	defer cluster.Close()
	dir, err := os.MkdirTemp("", "hpcpool-lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	certificate := filepath.Join(dir, "client.pem")
	if err := os.WriteFile(certificate, cluster.CertificatePEM, 0o600); err != nil {
		return err
	}

	addresses := labAddresses{Mesos: cluster.MesosURL, HeadURL: cluster.HeadURL, ControlURL: cluster.ControlURL, Thumbprint: cluster.Thumbprint, ClientCert: certificate}
	if f.options.RunCommands {
		addresses.Principal, addresses.SecretFile = cluster.Principal, filepath.Join(dir, "mesos-secret")
		if err := os.WriteFile(addresses.SecretFile, []byte(cluster.Secret), 0o600); err != nil {
			return err
		}
		fmt.Fprintf(command.ErrOrStderr(), "Warning: tasks really run on this machine, as you and with no isolation. Whoever can read %s can start them.\n", addresses.SecretFile)
	}

	out := command.OutOrStdout()
	switch {
	case f.json:
		err = json.NewEncoder(out).Encode(addresses)
	case f.options.RunCommands:
		_, err = fmt.Fprintf(out, `A simulated cluster of %d machines is up. Run a command on it:

  hpcpool exec --mesos %s --mesos-principal %s --mesos-secret-file "%s" --agent-principal %[3]s -n 4 -- hostname
`, len(f.options.Agents), cluster.MesosURL, addresses.Principal, addresses.SecretFile)
	default:
		_, err = fmt.Fprintf(out, `A simulated cluster of %d machines is up. Run a controller against it:

  hpcpool run --mesos %s --head-url %s --state-dir "%s" --idle-timeout 10s hpcpack-node.ps1 setup.exe head01 %s "%s"

Submit a job (it may ask for cores, nodes or sockets, and name a group):

  %s

See what the cluster sees at %s/snapshot
`, len(f.options.Agents), cluster.MesosURL, cluster.HeadURL, filepath.Join(dir, "state"), cluster.Thumbprint, certificate,
			cluster.SubmitExample(), cluster.ControlURL)
	}
	if err == nil {
		<-command.Context().Done()
	}
	return err
}

func (f *labFlags) resolve() error {
	var faults []error
	if f.agents < 0 || f.agents > lab.MostMachines {
		return fmt.Errorf("--agents: %d is out of range; give 0 to %d", f.agents, lab.MostMachines)
	}
	if f.cores < 1 {
		faults = append(faults, fmt.Errorf("--cores: %d is too few; give 1 or more", f.cores))
	}
	var attributes []lab.Attribute
	for _, text := range f.attributes {
		name, value, found := strings.Cut(text, ":")
		if !found || name == "" {
			faults = append(faults, fmt.Errorf("--attribute: %q is not NAME:VALUE", text))
		}
		attributes = append(attributes, lab.Attribute{Name: name, Value: value})
	}
	// Commands run here, and exec --shell picks its shell by this attribute.
	if f.options.RunCommands && !slices.ContainsFunc(attributes, func(a lab.Attribute) bool { return a.Name == "os" }) {
		attributes = append(attributes, lab.Attribute{Name: "os", Value: runtime.GOOS})
	}
	for _, name := range f.quirks {
		if err := f.options.Quirks.Set(name); err != nil {
			faults = append(faults, fmt.Errorf("--quirk: %w", err))
		}
	}
	f.options.Agents = lab.Machines("cn", f.agents, f.cores, attributes...)
	for _, text := range f.machines {
		agents, err := lab.ParseMachines(text, f.cores, attributes)
		if err != nil {
			faults = append(faults, fmt.Errorf("--machines: %w", err))
		}
		f.options.Agents = append(f.options.Agents, agents...)
	}
	return errors.Join(faults...)
}

func wrapList(names []string) string {
	const perLine = 3
	var text strings.Builder
	for i, name := range names {
		if i%perLine == 0 {
			text.WriteString("\n ")
		}
		fmt.Fprintf(&text, " %-26s", name)
	}
	return text.String()
}
