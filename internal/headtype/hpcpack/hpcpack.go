// Package hpcpack is the head type for Microsoft HPC Pack: its settings, and its part of doctor.
package hpcpack

import (
	"crypto/tls"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/config/credential"
)

// Type is for [config.RegisterHeadTypes].
var Type = config.HeadType{
	Name: "hpcpack", Title: "HPC Pack", NameLength: hpcpack.NameLength, DefaultGroups: hpcpack.DefaultGroups,
	NewSite: func(s *config.Site) config.HeadSite {
		return &site{Site: s, login: config.Login{Setting: "client-cert"}}
	},
	NewPool: func(p *config.Pool) config.HeadPool { return &pool{Pool: p} },
}

type site struct {
	*config.Site
	login       config.Login
	pin, tlsMax string
}

func (s *site) Rows() []config.Row {
	const loginHelp = "PEM or PFX file with the certificate and key that hpcpool shows the head; required for HPC Pack"
	return append(s.login.Rows(loginHelp, "head-url"), []config.Row{
		{Name: "head-pin", Before: "head-timeout", Target: config.Text(&s.pin, "hex", credential.ParsePin), Derived: "ssl-thumbprint, unless head-ca is given",
			Help: "SHA-1 or SHA-256 fingerprint of the head's certificate"},
		{Name: "head-tls-max", Before: "head-allow-http", Target: config.Choice(&s.tlsMax, "1.2", "1.3"), Default: "1.2",
			Help: "newest TLS version to use; 1.3 fails with a head that asks for the certificate late"},
		{Name: "head-url", Derived: "https on each name in headnode"},
		{Name: "framework-name", Derived: "hpcpool-HEADNODE, and -GROUP if node-group is set outside the pools"},
	}...)
}

func (s *site) ClusterName() string { return strings.ReplaceAll(s.Defaults.Headnode, ",", "_") }

func (s *site) Build() {
	s.completeAddress()
	s.Require("client-cert", "a PEM or PFX file with a certificate that the head accepts")
	terms := s.ReadTrust("head", s.HeadCA, strings.Fields(s.pin), s.login)
	s.ClientCertificate = terms.Certificate.Leaf
	// Each URL alone, so that no other fault hides a bad one.
	for _, address := range s.HeadURLs {
		if _, err := hpcpack.BaseURL(address, s.Consent); err != nil {
			s.Fail("head-url", "%v", err)
		}
	}
	if s.Failed() {
		return
	}
	settings := hpcpack.Config{URLs: s.HeadURLs, Insecure: s.Consent, Terms: terms, Timeout: s.HeadTimeout}
	if s.tlsMax == "1.3" {
		settings.MaxTLSVersion = tls.VersionTLS13
	}
	client, err := hpcpack.New(settings)
	if err != nil {
		s.Fail("head-url", "%v", err)
		return
	}
	checks := exam{client: client, pin: s.pin}
	for _, p := range s.Pools {
		if thumbprint := thumbprintIn(p); thumbprint != "" {
			checks.nodeThumbprints = append(checks.nodeThumbprints, thumbprint)
		}
	}
	s.Head, s.HeadChecks = client, checks.suite
}

// completeAddress finds and knows the head as the nodes do, unless it is told otherwise.
func (s *site) completeAddress() {
	s.Defaults.Require("headnode", "the head node's host name")
	if !s.Given("head-url") {
		for name := range strings.FieldsFuncSeq(s.Defaults.Headnode, func(r rune) bool { return r == ',' }) {
			s.HeadURLs = append(s.HeadURLs, "https://"+name)
		}
		s.Derive("head-url", s.HeadURLs...)
	} else if len(s.HeadURLs) == 0 && s.Sound("head-url") {
		s.Fail("head-url", "it has no URL: give one, or leave the setting out")
	}
	if !s.Given("head-ca") && !s.Given("head-pin") {
		s.Defaults.Require("ssl-thumbprint", thumbprintMeaning)
		s.pin = thumbprintIn(s.Defaults)
		s.Derive("head-pin", s.pin)
	}
}
