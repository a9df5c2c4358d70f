package testkube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"testing"
	"time"
)

const tokenFile = Dir + "/tokens"

func (c *Cluster) makeCredentials(tb testing.TB) {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(tb, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "head"}, IPAddresses: []net.IP{net.ParseIP(HeadAddress), net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(tb, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	must(tb, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	must(tb, os.WriteFile(CertFile, cert, 0o644))
	must(tb, os.WriteFile(KeyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600))

	c.Token = rand.Text()
	must(tb, os.WriteFile(tokenFile, []byte(c.Token+",admin,admin,system:masters\n"), 0o600))
	WriteKubeconfig(tb, Kubeconfig, Server, c.Token)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	c.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

// WriteKubeconfig writes one for a server that shows [CertFile]. Its context is named "test".
func WriteKubeconfig(tb testing.TB, path, server, token string) {
	tb.Helper()
	must(tb, os.WriteFile(path, fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, server, CertFile, token), 0o600))
}
