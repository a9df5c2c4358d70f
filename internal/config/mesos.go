package config

import (
	"cmp"
	"crypto/tls"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func (s *Site) buildMesos() {
	mesos, o := &s.Mesos, s.outcomes
	mesos.Checkpoint, mesos.Insecure = true, s.Consent
	mesos.Secret, _ = s.ReadSecret("mesos-secret", mesos.Secret, s.mesosSecretFile)
	if roots := s.ReadAuthorities("mesos-ca", s.mesosCA); roots != nil {
		mesos.TLS = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	if !o.given("framework-name") {
		mesos.Name = "hpcpool-" + s.heads[s.chosen()].ClusterName()
		if group := cmp.Or(s.Defaults.Partition, s.Defaults.NodeGroup); group != "" {
			mesos.Name += "-" + group
		}
		o.derive("framework-name", mesos.Name)
	}
	if o.sound("failover-timeout") && mesos.FailoverTimeout < time.Hour {
		s.Warn("failover-timeout", "if hpcpool is away for %s, Mesos kills every node and its jobs: leave the setting out, for ten years", units.FormatDuration(mesos.FailoverTimeout))
	}
	s.Fix("mesos", mesos.Masters...)
	for _, name := range []string{"mesos", "state"} {
		if o[name].from.rank == byCommandLine && strings.Contains(strings.Join(o[name].shown, ","), hidden) {
			s.Warn(name, "other users of this machine can read the password in a flag: use %s or the file", Variable(name))
		}
	}

	// Piece by piece, to know which setting to blame.
	s.Require("mesos", "the address of a Mesos master")
	login, masters := *mesos, *mesos
	login.Masters = []string{"localhost"}
	_, loginFault := framework.New(login)
	if loginFault != nil || o.given("mesos-ca") && mesos.TLS == nil {
		masters.Principal, masters.Secret = "", ""
	}
	if _, err := framework.New(masters); err != nil && o.given("mesos") && o.sound("mesos") {
		s.Fail("mesos", "%v", err)
	}
	if loginFault != nil && o.sound("mesos-principal") {
		s.Fail("mesos-principal", "%v", loginFault)
	}
}
