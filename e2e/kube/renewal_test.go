//go:build linux

package kube

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

func TestAReloadTakesUpARenewedLogin(t *testing.T) {
	t.Parallel()
	testkube.Run(t, madeUpNodes, func(c *testkube.Cluster) { renewedLogin(newRig(t, c)) })
}

// login is the name on a client's certificate, and its token.
type login struct{ Name, Token string }

// watchLogins stands before the proxy, and tells who made the latest pod.
func (r *rig) watchLogins() (server string, latest func() login) {
	r.Helper()
	certificate, err := tls.LoadX509KeyPair(testkube.CertFile, testkube.KeyFile)
	r.must(err)
	var last atomic.Pointer[login]
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") {
			last.Store(&login{request.TLS.PeerCertificates[0].Subject.CommonName, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")})
		}
		r.proxy.ServeHTTP(w, request)
	}))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}
	front.EnableHTTP2, front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	front.StartTLS()
	r.Cleanup(front.Close)
	return front.URL, func() login { return *last.Load() }
}

// issueLogin writes a kubeconfig with a new token, and a new certificate into the same files.
func (r *rig) issueLogin(server, name string, expiry time.Time) login {
	r.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	r.must(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: expiry}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	r.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	r.must(err)
	r.write("login.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	r.write("login.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	token := decode[struct{ Status struct{ Token string } }](r, r.ask(http.MethodPost, namespacePath+"/serviceaccounts/hpcpool/token", `spec: {}`)).Status.Token
	r.set("--kubeconfig", r.write("kubeconfig", fmt.Sprintf(`current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q, client-certificate: login.crt, client-key: login.key}}]
`, server, testkube.CertFile, token)))
	return login{name, token}
}

func (r *rig) scrape() string {
	r.Helper()
	address, err := os.ReadFile(filepath.Join(r.dir, "state", "address"))
	r.must(err)
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, strings.TrimSpace(string(address))+"/metrics", nil)
	r.must(err)
	reply, err := http.DefaultClient.Do(request)
	r.must(err)
	defer reply.Body.Close()
	served, err := io.ReadAll(reply.Body)
	r.must(err)
	return string(served)
}

func renewedLogin(r *rig) {
	for _, name := range []string{"a", "b", "c"} {
		r.addNode(name)
	}
	server, latest := r.watchLogins()
	old := r.issueLogin(server, "old", time.Now().Add(time.Hour))
	r.wantExit(r.start("doctor"), 0, "warning kube-client-certificate", "warning kube-token", "warning kube-ca")
	r.set("--listen", "127.0.0.1:0")
	p := r.start("run")
	first, _ := r.startJob()

	r.issueLogin(server, "broken", time.Now().Add(time.Hour))
	r.write("login.key", "half a file")
	p.Signal(syscall.SIGHUP)
	p.WaitLine(withReason("reload-refused"), "certificates cannot be used")
	second, _ := r.startJob()
	r.equal("the login after a refused reload", latest(), old)

	expiry := time.Now().AddDate(1, 0, 0)
	renewed := r.issueLogin(server, "renewed", expiry)
	p.Signal(syscall.SIGHUP)
	p.WaitLine(withReason("config-changed"))
	third, _ := r.startJob()
	r.equal("the login", latest(), renewed)
	served := r.scrape()
	for _, gauge := range []string{fmt.Sprintf(`"kube-client-certificate"} %g`, float64(expiry.Unix())), `"kube-token"}`, `"kube-ca"}`} {
		r.equal("a gauge of "+gauge, strings.Contains(served, "hpcpool_credential_expiry_timestamp_seconds{credential="+gauge), true)
	}
	r.windDown(3, first, second, third)
	r.equal("connections", len(p.Lines(withReason("subscribed"))), 1)
}
