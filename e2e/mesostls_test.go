//go:build linux

package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// selfSigned is a certificate as Mesos's guide makes one. Its file also holds its key.
type selfSigned struct {
	tls.Certificate
	file, pin string
}

// newSelfSigned has a name only in its subject, unless it is given addresses.
func newSelfSigned(t *testing.T, addresses ...net.IP) selfSigned {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, IPAddresses: addresses, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})...)
	made := selfSigned{file: filepath.Join(t.TempDir(), "certificate.pem"), pin: fmt.Sprintf("%X", sha256.Sum256(der))}
	if made.Certificate, err = tls.X509KeyPair(text, text); err == nil {
		err = os.WriteFile(made.file, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// behindMesosTLS serves a master as libprocess does by default: TLS 1.2, and no key
// exchange that Go has but RSA. With clients, it demands the certificate of one.
func behindMesosTLS(t *testing.T, master string, own selfSigned, clients ...selfSigned) (address string) {
	t.Helper()
	target, err := url.Parse(master)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewUnstartedServer(proxy)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ErrorLog = proxy.ErrorLog
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{own.Certificate}, MaxVersion: tls.VersionTLS12, ClientCAs: x509.NewCertPool(),
		CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA},
	}
	for _, client := range clients {
		server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
		server.TLS.ClientCAs.AddCert(client.Leaf)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestRunReachesAMasterWithMesosOwnTLS(t *testing.T) {
	s := newSite(t, lab.Options{})
	master, login := newSelfSigned(t), newSelfSigned(t)
	address := behindMesosTLS(t, s.MesosURL, master, login)
	doctor := func(flags ...string) *testbin.Process {
		return testbin.Start(t, s.commandLine("doctor", append(flags, "--mesos", address)...)...)
	}
	wantEnd(t, doctor("--mesos-ca", master.file), 4, "fingerprint "+master.pin+", give that as --mesos-pin")
	wantEnd(t, doctor("--mesos-pin", login.pin), 4, "but "+login.pin+" is pinned")
	wantEnd(t, doctor("--mesos-pin", master.pin), 4, "give a certificate that it trusts as --mesos-client-cert")

	s.run("--mesos", address, "--mesos-pin", login.pin+","+master.pin, "--mesos-client-cert", login.file)
	s.borrowAndReturn(lab.Job{Cores: 1}, 1)
}

func TestExecReachesAMasterWithMesosOwnTLS(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	named, unnamed, login := newSelfSigned(t, net.IPv4(127, 0, 0, 1)), newSelfSigned(t), newSelfSigned(t)
	byName, byPin := behindMesosTLS(t, l.MesosURL, named), behindMesosTLS(t, l.MesosURL, unnamed, login)
	for _, flags := range [][]string{
		{"--mesos", byName, "--mesos-ca", named.file},
		{"--mesos", byPin, "--mesos-pin", unnamed.pin, "--mesos-client-cert", login.file},
		{"--mesos", "https://" + byName}, // By the system's authorities.
	} {
		target := execTarget{t, append([]string{"exec", "--mesos-principal", l.Principal, "--agent-principal", l.Principal}, flags...), append(l.env, "SSL_CERT_FILE="+named.file)}
		wantEnd(t, target.start("--agent-scheme http", "echo", "reached"), 0, "[0] reached")
	}
}
