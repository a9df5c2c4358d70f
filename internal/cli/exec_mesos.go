package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/cli/batch"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/config/credential"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

// execMesosFlags says how exec reaches the masters and the agents. Those for the
// masters are named as the controller's are, so that one set of variables serves both.
type execMesosFlags struct {
	masters, insecure, pins         []string
	certFile, passwordFile          string
	role, ca                        string
	principal, secretFile           string
	agentPrincipal, agentSecretFile string
	agentScheme                     string
	noOutput                        bool
}

func (f *execMesosFlags) define(flags *pflag.FlagSet) {
	flags.BoolVar(&f.noOutput, "no-output", false, "leave the output on the agents, and do not contact them")
	flags.StringArrayVar(&f.masters, "mesos", nil, "`address` of the masters: host, host:port or URL, with commas between them, or zk://; required")
	flags.StringVar(&f.role, "role", "*", "`name` of the Mesos role whose offers to take")
	flags.StringVar(&f.principal, "mesos-principal", "", "`name` to log in to the masters with")
	flags.StringVar(&f.secretFile, "mesos-secret-file", "", "`file` that holds its secret; or set "+config.Variable("mesos-secret"))
	flags.StringVar(&f.ca, "mesos-ca", "", "`file` of certificates to which masters' and agents' own must chain; makes https the default")
	flags.StringSliceVar(&f.pins, "mesos-pin", nil, "SHA-1 or SHA-256 `fingerprints` of masters' and agents' certificates, or of their signer; makes https the default")
	flags.StringVar(&f.certFile, "mesos-client-cert", "", "PEM or PFX `file` with the certificate and key to show masters and agents that ask for one; makes https the default")
	flags.StringVar(&f.passwordFile, "mesos-client-cert-password-file", "", "`file` that holds the PFX file's password; or set "+config.Variable("mesos-client-cert-password"))
	flags.StringVar(&f.agentPrincipal, "agent-principal", "", "`name` to log in to agents with; without it they are sent no login")
	flags.StringVar(&f.agentSecretFile, "agent-secret-file", "", "`file` that holds its secret, unless it is the masters' principal; or set "+config.Variable("agent-secret"))
	flags.StringVar(&f.agentScheme, "agent-scheme", "", "`http|https` for agents (default: as for the masters)")
	flags.StringSliceVar(&f.insecure, insecure.Flag, nil, "accept these `uses` although they expose a secret: mesos, zookeeper or task-secrets")
}

func (f *execMesosFlags) apply(job *batch.Job) (faults []error) {
	note := func(flag string, err error) { noteFault(&faults, flag, err) }
	mesos := &job.Mesos
	mesos.Name, mesos.Checkpoint = "hpcpool exec", true
	mesos.Roles, mesos.Principal = []string{f.role}, f.principal
	mesos.Insecure = parseEach(&faults, "--"+insecure.Flag, f.insecure, insecure.ParseUse)
	note("the command, --env or --uri", config.CheckTaskSecrets(job.Command, mesos.Insecure))
	for _, text := range f.masters {
		mesos.Masters = append(mesos.Masters, config.SplitMasters(strings.TrimSpace(text))...)
	}
	if len(mesos.Masters) == 0 {
		note("--mesos", errors.New("it is missing: give the address of a Mesos master, by this flag or "+config.Variable("mesos")))
	}
	var err error
	mesos.Secret, err = secretFrom(f.secretFile, "mesos-secret")
	note("--mesos-secret-file", err)
	terms, unread := f.readTrust()
	faults = append(faults, unread...)
	secure := terms.Config()
	if f.ca != "" || f.certFile != "" || len(f.pins) > 0 {
		mesos.TLS = secure
	}

	agentSecret, err := secretFrom(f.agentSecretFile, "agent-secret")
	note("--agent-secret-file", err)
	switch {
	case f.agentPrincipal == "" && agentSecret != "":
		note("--agent-principal", errors.New("it is missing: name the principal that the agents' secret belongs to"))
	case f.agentPrincipal == "" || agentSecret != "" || err != nil:
	case f.agentPrincipal == f.principal:
		agentSecret = mesos.Secret
	default:
		note("--agent-principal", errors.New("it has no secret: give --agent-secret-file"))
	}
	switch {
	case f.agentScheme == "http", f.agentScheme == "" && !usesTLS(*mesos):
		secure = nil
	case f.agentScheme != "https" && f.agentScheme != "":
		note("--agent-scheme", fmt.Errorf("%q is not a choice: write http or https", f.agentScheme))
	}
	if f.noOutput {
		return faults
	}
	if secure == nil && agentSecret != "" {
		// Agents are taken to be as far away as their masters.
		note("--agent-principal", mesos.Insecure.CheckPlainText(insecure.Mesos, mesos.Addresses()...))
	}
	job.Sandboxes = framework.NewSandboxReader(framework.Config{TLS: secure, Principal: f.agentPrincipal, Secret: agentSecret, Insecure: mesos.Insecure})
	return faults
}

func (f *execMesosFlags) readTrust() (terms trust.Terms, faults []error) {
	terms.Pins = parseEach(&faults, "--mesos-pin", f.pins, credential.ParsePin)
	password, err := secretFrom(f.passwordFile, "mesos-client-cert-password")
	noteFault(&faults, "--mesos-client-cert-password-file", err)
	if f.certFile != "" && err == nil {
		terms.Certificate, err = credential.LoadCertificate(f.certFile, password)
		noteFault(&faults, "--mesos-client-cert", err)
	}
	if f.ca != "" {
		terms.Authorities, err = credential.ReadAuthorities(f.ca)
		noteFault(&faults, "--mesos-ca", err)
	}
	return terms, faults
}

func usesTLS(mesos framework.Config) bool {
	all := strings.ToLower(strings.Join(mesos.Masters, " "))
	return strings.Contains(all, "https://") || mesos.TLS != nil && !strings.Contains(all, "http://")
}

// secretFrom reads a file or, without one, a setting's variable.
func secretFrom(path, setting string) (string, error) {
	if path == "" {
		return os.Getenv(config.Variable(setting)), nil
	}
	return credential.ReadSecret(path)
}
