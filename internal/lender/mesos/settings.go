package mesos

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Type is for [config.RegisterLenderTypes].
var Type = config.LenderType{Name: "mesos", Title: lender.Mesos, NewSite: func(s *config.Site) config.LenderSite {
	return &site{Site: s, login: config.Login{Setting: "mesos-client-cert"}}
}}

// Config is the [lender.Config] of Mesos.
type Config struct {
	Framework framework.Config
	Policy    grow.Config
	// Setups is keyed by pool name.
	Setups map[string]config.Setup
}

type site struct {
	*config.Site
	mesos          framework.Config
	secretFile, ca string
	pins           []string
	login          config.Login
}

func (s *site) Rows() []config.Row {
	const noFailover = "with no time to fail over, any break in the connection to Mesos kills every node and its jobs: leave the setting out, for ten years"
	const loginHelp = "PEM or PFX file with the certificate and key that hpcpool shows masters that ask for one; makes https their default"
	return slices.Concat([]config.Row{
		{Name: "mesos", Target: config.Addresses(&s.mesos.Masters),
			Help: "Mesos masters as host, host:port or URL, with commas between them, or one zk:// address; required"},
		{Name: "mesos-principal", Target: config.Word(&s.mesos.Principal),
			Help: "name to log in to Mesos with"},
		{Name: "mesos-secret-file", Target: config.File(&s.secretFile), Reloadable: true,
			Help: "file that holds the principal's secret"},
		{Name: "mesos-secret", Target: config.Secret(&s.mesos.Secret), Reloadable: true,
			Help: "the principal's secret itself"},
		{Name: "mesos-ca", Target: config.File(&s.ca), Reloadable: true,
			Help: "certificates to which the masters' own must chain; makes https their default"},
		{Name: "mesos-pin", Target: config.Pins(&s.pins), Reloadable: true,
			Help: "SHA-1 or SHA-256 fingerprints of the masters' certificates, with commas between them; makes https their default"},
	}, s.login.Rows(loginHelp, ""), []config.Row{
		{Name: "framework-name", Target: config.Word(&s.mesos.Name),
			Help: "name that Mesos shows"},
		{Name: "framework-id", Target: config.Word(&s.mesos.ID),
			Help: "id of an earlier framework whose tasks to adopt, if the saved state is lost"},
		{Name: "failover-timeout", Target: config.Duration(&s.mesos.FailoverTimeout, noFailover), Default: "520w",
			Help: "how long Mesos keeps the nodes running while hpcpool is away; then it kills them, jobs and all"},
	})
}

func (s *site) Build(clusterName string) lender.Config {
	mesos := &s.mesos
	mesos.Checkpoint, mesos.Insecure = true, s.Consent
	mesos.Secret, _ = s.ReadSecret("mesos-secret", mesos.Secret, s.secretFile)
	terms := s.ReadTrust("mesos", s.ca, s.pins, s.login)
	if slices.ContainsFunc([]string{"mesos-ca", "mesos-pin", "mesos-client-cert"}, s.Given) {
		mesos.TLS = terms.Config()
	}
	if !s.Given("framework-name") {
		mesos.Name = s.DefaultName(clusterName)
		s.Derive("framework-name", mesos.Name)
	}
	for _, p := range s.Pools {
		p.Refuse("mesos", "pod-template", "tolerate")
		if p.Sound("role") {
			mesos.Roles = append(mesos.Roles, p.Role)
		}
	}
	mesos.NonRootUser = nonRootUser(s.Pools)
	mesos.Roles = slices.Compact(slices.Sorted(slices.Values(mesos.Roles)))
	if s.Sound("failover-timeout") && mesos.FailoverTimeout < time.Hour {
		s.Warn("failover-timeout", "if hpcpool is away for %s, Mesos kills every node and its jobs: leave the setting out, for ten years", units.FormatDuration(mesos.FailoverTimeout))
	}
	s.Fix("mesos", mesos.Masters...)
	s.Fix("the use of TLS with Mesos", strconv.FormatBool(mesos.TLS != nil))
	s.WarnOfPasswordInFlag("mesos")
	s.Require("mesos", "the address of a Mesos master")
	s.checkAccess()
	return Config{Framework: *mesos, Policy: s.Policy, Setups: s.Setups}
}

// nonRootUser is one of the pools' accounts, or empty if a setup must run as root.
func nonRootUser(pools []*config.Pool) (user string) {
	for _, p := range pools {
		if own := p.Command.User; own != "" && own != "root" {
			user = cmp.Or(user, own)
		} else if !p.IsWindows() {
			return ""
		}
	}
	return user
}

// checkAccess goes piece by piece, to know which setting to blame.
func (s *site) checkAccess() {
	login, masters := s.mesos, s.mesos
	login.Masters = []string{"localhost"}
	_, loginFault := framework.New(login)
	if loginFault != nil {
		masters.Principal, masters.Secret = "", ""
	}
	if _, err := framework.New(masters); err != nil && s.Given("mesos") && s.Sound("mesos") {
		s.Fail("mesos", "%v", err)
	}
	if loginFault != nil && s.Sound("mesos-principal") {
		s.Fail("mesos-principal", "%v", loginFault)
	}
}
