//go:build unix

package hpcpack

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// apacheConfig asks for the client certificate only once it has seen the path,
// as http.sys does. Go's own server cannot. The /tight prefix has a buffer too
// small to hold a batch while it renegotiates.
const apacheConfig = `
ServerName localhost
Listen %[1]s
PidFile httpd.pid
DefaultRuntimeDir .
ErrorLog error.log
# Only root changes user.
User #65534
Group #65534
StartServers 1
Protocols h2 http/1.1
SSLEngine on
SSLCertificateFile cluster.pem
SSLCACertificateFile cluster.pem
ProxyPass /HpcManager/ %[2]s/HpcManager/
ProxyPass /tight/ %[2]s/
<LocationMatch /HpcManager/>
	SSLVerifyClient require
	RequestHeader set Client-Name %%{SSL_CLIENT_S_DN_CN}s
</LocationMatch>
<Location /tight/>
	SSLRenegBufferSize 1024
</Location>
`

// startApache returns the URL of a real Apache httpd in front of backend.
func startApache(t *testing.T, backend http.Handler) string {
	t.Helper()
	const install = "apt-get install apache2-bin"
	program := testneed.Program(t, install, "/usr/sbin/apache2", "apache2")
	var config []byte
	for _, module := range []string{"mpm_event", "authz_core", "ssl", "http2", "headers", "proxy", "proxy_http"} {
		path := "/usr/lib/apache2/modules/mod_" + module + ".so"
		if _, err := os.Stat(path); err != nil {
			testneed.Missing(t, path, install)
		}
		config = fmt.Appendf(config, "LoadModule %s_module %s\n", module, path)
	}

	server := httptest.NewServer(backend)
	t.Cleanup(server.Close)
	free := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := free.Addr().String()

	dir := t.TempDir()
	config = fmt.Appendf(config, apacheConfig, address, server.URL)
	wantSuccess(t, os.WriteFile(filepath.Join(dir, "httpd.conf"), config, 0o600))
	wantSuccess(t, os.WriteFile(filepath.Join(dir, "cluster.pem"), append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: clusterCert.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(clusterCert.PrivateKey))})...,
	), 0o600))

	output := must(os.OpenFile(filepath.Join(dir, "error.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer output.Close()
	command := exec.CommandContext(t.Context(), program, "-d", dir, "-f", "httpd.conf", "-DFOREGROUND")
	command.Stdout, command.Stderr = output, output
	// Apache stops its workers by signalling its whole process group.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 15 * time.Second
	wantSuccess(t, free.Close())
	wantSuccess(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // It reports the cancellation.
		if t.Failed() {
			t.Logf("Apache's log:\n%s", must(os.ReadFile(output.Name())))
		}
	})

	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err == nil {
			wantSuccess(t, conn.Close())
			return "https://" + address
		}
		if time.Now().After(deadline) {
			t.Fatalf("Apache did not start: %v", err)
		}
	}
}

// withoutExpect sends bodies at once, as Go does by default.
type withoutExpect struct{ http.RoundTripper }

func (w withoutExpect) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Expect")
	return w.RoundTripper.RoundTrip(r)
}

func TestApacheAsksForTheCertificateAfterTheRequest(t *testing.T) {
	head := &fakeHead{routes: routes{demandCall: ok(`{"default":{"CoresToGrow":9}}`), exactCall: allOnline, idleCall: allIdle, drainCall: ok("[]")}}
	head.url = startApache(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := r.Header.Get("Client-Name"); name != clusterCert.Leaf.Subject.CommonName {
			t.Errorf("Apache let in the client %q", name)
		}
		head.ServeHTTP(w, r)
	}))
	tight := &fakeHead{url: head.url + "/tight"}

	t.Run("no body", func(t *testing.T) {
		demand, err := clientFor(head).Demand(t.Context())
		wantSuccess(t, err)
		wantEqual(t, demand, map[string]hpcclient.Demand{"default": {Cores: 9}})
	})

	for buffer, front := range map[string]*fakeHead{"usual": head, "tight": tight} {
		for _, count := range []int{1, batchSize, 2*batchSize + 1} {
			t.Run(fmt.Sprintf("%d names on fresh connections with the %s buffer", count, buffer), func(t *testing.T) {
				names := manyNames(count)
				head.take()
				// Changes are never retried, so nothing can hide a failure here.
				wantSuccess(t, clientFor(front).drain(t.Context(), names))
				var arrived []string
				for _, request := range head.take() {
					arrived = append(arrived, namesIn([]byte(request.Body))...)
				}
				wantEqual(t, arrived, names)

				nodes, err := clientFor(front).Nodes(t.Context(), names)
				wantSuccess(t, err)
				wantEqual(t, len(nodes), count)
			})
		}
	}

	t.Run("a stranger's certificate is refused", func(t *testing.T) {
		config := configFor(head)
		config.Certificate = issue("stranger", nil)
		wantError(t, must(New(config)).drain(t.Context(), manyNames(1)), "refused the client certificate")
	})

	t.Run("control: a full batch fails without Expect", func(t *testing.T) {
		client := clientFor(tight)
		inner := client.heads.web.Changes.HTTPClient
		inner.Transport = withoutExpect{inner.Transport}
		wantSuccess(t, client.drain(t.Context(), manyNames(1)))
		inner.Transport.(withoutExpect).RoundTripper.(*http.Transport).CloseIdleConnections()

		head.take()
		wantError(t, client.drain(t.Context(), manyNames(batchSize)), "HTTP 413")
		wantEqual(t, head.take(), nil)
	})

	for name, control := range map[string]struct {
		maxVersion uint16
		want       string
	}{
		"Go's defaults":         {0, "HTTP 403"},
		"Go's defaults TLS 1.2": {tls.VersionTLS12, "no renegotiation"},
	} {
		for _, count := range []int{1, batchSize} {
			t.Run(fmt.Sprintf("control: %d names fail with %s", count, name), func(t *testing.T) {
				client := clientFor(head)
				client.heads.web.Changes.HTTPClient = &http.Client{Timeout: time.Minute, Transport: withoutExpect{&http.Transport{
					TLSClientConfig: &tls.Config{Certificates: []tls.Certificate{clusterCert}, InsecureSkipVerify: true, MaxVersion: control.maxVersion},
				}}}
				wantError(t, client.drain(t.Context(), manyNames(count)), control.want)
			})
		}
	}
}
