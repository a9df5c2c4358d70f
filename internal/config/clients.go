package config

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/config/credential"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func (l *loading) buildMesos() {
	mesos, o := &l.site.Mesos, l.outcomes
	mesos.Checkpoint, mesos.Insecure = true, l.site.consent
	mesos.Secret, _ = l.secret("mesos-secret", mesos.Secret, l.site.mesosSecretFile)
	if roots := l.authorities("mesos-ca", l.site.mesosCA); roots != nil {
		mesos.TLS = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	if !o.given("framework-name") {
		mesos.Name = "hpcpool-" + strings.ReplaceAll(l.defaults.headnode, ",", "_")
		if l.site.HeadType == Slurm {
			mesos.Name = "hpcpool-" + Slurm
		}
		if group := cmp.Or(l.defaults.Partition, l.defaults.NodeGroup); group != "" {
			mesos.Name += "-" + group
		}
		o.derive("framework-name", mesos.Name)
	}
	if o.sound("failover-timeout") && mesos.FailoverTimeout < time.Hour {
		l.warn(o["failover-timeout"].from, "if hpcpool is away for %s, Mesos kills every node and its jobs: leave the setting out, for ten years", units.FormatDuration(mesos.FailoverTimeout))
	}
	l.fix("mesos", mesos.Masters...)
	for _, name := range []string{"mesos", "state"} {
		if o[name].from.rank == byCommandLine && strings.Contains(strings.Join(o[name].shown, ","), hidden) {
			l.warn(o[name].from, "other users of this machine can read the password in a flag: use %s or the file", Variable(name))
		}
	}

	// Piece by piece, to know which setting to blame.
	l.require(o, origin{}, "mesos", "the address of a Mesos master")
	login, masters := *mesos, *mesos
	login.Masters = []string{"localhost"}
	_, loginFault := framework.New(login)
	if loginFault != nil || o.given("mesos-ca") && mesos.TLS == nil {
		masters.Principal, masters.Secret = "", ""
	}
	if _, err := framework.New(masters); err != nil && o.given("mesos") && o.sound("mesos") {
		l.fail(o["mesos"].from, "%v", err)
	}
	if loginFault != nil && o.sound("mesos-principal") {
		l.fail(o["mesos-principal"].from, "%v", loginFault)
	}
}

func (l *loading) buildHead() {
	if l.site.HeadType == Slurm {
		l.buildSlurm()
	} else {
		l.buildHPCPack()
	}
}

func (l *loading) buildHPCPack() {
	s, o, cluster := &l.site, l.outcomes, l.defaults.outcomes
	l.require(cluster, origin{}, "headnode", "the head node's host name")
	if !o.given("head-url") {
		for _, name := range atCommas(l.defaults.headnode) {
			s.HeadURLs = append(s.HeadURLs, "https://"+name)
		}
		o.derive("head-url", s.HeadURLs...)
	} else if len(s.HeadURLs) == 0 && o.sound("head-url") {
		l.fail(o["head-url"].from, "it has no URL: give one, or leave the setting out")
	}
	if !o.given("head-ca") && !o.given("head-pin") {
		l.require(cluster, origin{}, "ssl-thumbprint", "the thumbprint of the cluster's certificate")
		s.headPin, _ = hex.DecodeString(l.defaults.thumbprint) // It is hex, or empty.
		o.derive("head-pin", l.defaults.thumbprint)
	}
	config := hpcpack.Config{
		URLs: s.HeadURLs, Insecure: s.consent, Certificate: l.clientCertificate(), Pin: s.headPin,
		Authorities: l.authorities("head-ca", s.headCA), Timeout: s.headTimeout, MaxTLSVersion: tls.VersionTLS12,
	}
	if s.headTLSMax == "1.3" {
		config.MaxTLSVersion = tls.VersionTLS13
	}

	// Each URL alone, with any pin, so that no other fault hides a bad one.
	for _, address := range s.HeadURLs {
		if _, err := hpcpack.New(hpcpack.Config{URLs: []string{address}, Insecure: s.consent, Pin: make([]byte, sha256.Size)}); err != nil {
			l.fail(o["head-url"].from, "%v", err)
		}
	}
	if len(l.errors) > 0 {
		return
	}
	head, err := hpcpack.New(config)
	if err != nil {
		l.fail(o["head-url"].from, "%v", err)
		return
	}
	s.Head = head
}

func (l *loading) clientCertificate() tls.Certificate {
	s, from := &l.site, l.outcomes["client-cert"].from
	l.require(l.outcomes, origin{}, "client-cert", "a PEM or PFX file with a certificate that the head accepts")
	password, ok := l.secret("client-cert-password", s.certPassword, s.certPasswordFile)
	if !ok || s.clientCert == "" {
		return tls.Certificate{}
	}
	certificate, err := credential.LoadCertificate(s.clientCert, password)
	if err != nil {
		l.failToRead(from, err)
		return tls.Certificate{}
	}
	leaf := certificate.Leaf
	s.ClientCertificate = leaf
	l.fix("client-cert", string(slices.Concat(certificate.Certificate...)))
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		l.warn(from, "the certificate expired on %s, so the head may refuse it: renew it", leaf.NotAfter.Format(time.DateOnly))
	case now.Before(leaf.NotBefore):
		l.warn(from, "the certificate is not valid until %s: check this machine's clock", leaf.NotBefore.Format(time.RFC3339))
	}
	return certificate
}

// secret chooses between a secret's own variable and the file that the setting NAME-file names.
func (l *loading) secret(name, value, path string) (secret string, ok bool) {
	direct, file := l.outcomes[name].from, l.outcomes[name+"-file"].from
	switch {
	case direct.rank > file.rank:
		l.fix(name, value)
		return value, true
	case path == "":
		return "", !l.outcomes.given(name + "-file")
	case direct.rank == file.rank:
		l.fail(direct, "%s is set too: unset one of them", file)
		return "", false
	}
	secret, err := credential.ReadSecret(path)
	if err != nil {
		l.failToRead(file, err)
	}
	l.fix(name+"-file", secret)
	return secret, err == nil
}

func (l *loading) authorities(name, path string) *x509.CertPool {
	if path == "" {
		return nil
	}
	roots, err := credential.LoadAuthorities(path)
	if err != nil {
		l.failToRead(l.outcomes[name].from, err)
		return nil
	}
	l.site.fixed[name] = fixedValue{roots: roots}
	return roots
}

// failToRead adds a mend to the system's errors, which have none.
func (f *findings) failToRead(at origin, err error) {
	var failure *fs.PathError
	switch {
	case !errors.As(err, &failure):
		f.fail(at, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		f.fail(at, "%s does not exist: check the path", failure.Path)
	default:
		f.fail(at, "%s cannot be read (%v): check the path, and that this account may read it", failure.Path, failure.Err)
	}
}
