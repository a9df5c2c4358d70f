package config

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/framework"
)

const (
	testThumbprint = "0123456789ABCDEF0123456789ABCDEF01234567"
	// basics is a complete file of six lines.
	basics = "mesos: m1\nheadnode: head1\nssl_thumbprint: " + testThumbprint + "\nclient_cert: client.pem\nscript_path: node.ps1\nsetup_path: setup.exe\n"
)

// FrameworkOf is set from outside the package, since the lender imports this one.
var FrameworkOf func(*Settings) framework.Config

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// inSiteDir moves to a folder that holds only client.pem, and unsets the variables.
func inSiteDir(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, s := range allSettings() {
		t.Setenv(Variable(s.Name), "")
	}
	writeCertificate(t, "client.pem", time.Now().AddDate(1, 0, 0))
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	check(tb, os.WriteFile(path, []byte(content), 0o600))
}

func writeCertificate(tb testing.TB, path string, expiry time.Time) (*x509.Certificate, *ecdsa.PrivateKey) {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(tb, err)
	template := &x509.Certificate{NotAfter: expiry}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(tb, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(tb, err)
	write(tb, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	certificate, err := x509.ParseCertificate(der)
	check(tb, err)
	return certificate, key
}

func load(tb testing.TB, args ...string) (*Settings, error) {
	tb.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := AddFlags(flags)
	check(tb, flags.Parse(args))
	return source.Load(flags.Args())
}

// loadFile loads site.yaml with this content.
func loadFile(tb testing.TB, content string, args ...string) (*Settings, error) {
	tb.Helper()
	write(tb, "site.yaml", content)
	return load(tb, append(args, "--config", "site.yaml")...)
}

func mustLoadFile(t *testing.T, content string, args ...string) *Settings {
	t.Helper()
	settings, err := loadFile(t, content, args...)
	check(t, err)
	return settings
}

// wantLines checks that each line starts as the text before a "…" does, and holds the text after it.
func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		start, rest, _ := strings.Cut(want, "…")
		return strings.HasPrefix(got, start) && strings.Contains(got, rest)
	}) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantErrors(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", want)
	}
	wantLines(t, strings.Split(err.Error(), "\n"), want...)
}
