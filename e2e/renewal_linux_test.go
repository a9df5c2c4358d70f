package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/security/trust"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// install puts a certificate where the controller reads it, as a renewal does.
func (s *site) install(name string, c selfSigned) (path string) {
	s.t.Helper()
	text, err := os.ReadFile(c.file)
	s.must(err)
	return s.write(name, string(text))
}

func expiryGauge(credential string, at time.Time) string {
	return fmt.Sprintf("hpcpool_credential_expiry_timestamp_seconds{credential=%q} %g\n", credential, float64(at.Unix()))
}

func TestAReloadTakesUpTheListenersRenewedCertificate(t *testing.T) {
	s := newSite(t, lab.Options{})
	old, renewed := newSelfSigned(t, net.IPv4(127, 0, 0, 1)), newSelfSigned(t, net.IPv4(127, 0, 0, 1))
	d := s.openDesk("--config", s.write("site.yaml", "max_nodes: 3"), "--listen-cert", s.install("server.pem", old))
	job := s.startJob(lab.Job{Cores: 8})

	s.write("server.pem", "half a file")
	d.says("reload --ca "+old.file, 2, "--listen-cert")
	s.install("server.pem", renewed)
	s.write("site.yaml", "max_nodse: 1")
	d.says("reload --ca "+old.file, 2, "max_nodes")

	s.write("site.yaml", "max_nodes: 1")
	d.says("reload --ca "+old.file, 0)
	d.says("status --ca "+old.file, 1, "with --ca")
	d.comesToSay("status --json --ca "+renewed.file, `"max_nodes": 1`)
	s.windDown(1, job)
}

func TestOffLoopbackTheCommandsReadWithTheReadToken(t *testing.T) {
	s := newSite(t, lab.Options{})
	leaveTheNetwork(t)
	token := filepath.Join(s.dir, "read-token")
	s.run("--listen", "0.0.0.0:9000", "--allow-insecure", "listen", "--read-token-file", token).WaitLine(because("started"))
	command := func(line string) *testbin.Process {
		return testbin.Start(t, append(strings.Fields(line), "--addr", "localhost:9000")...)
	}
	wantEnd(t, command("status"), 1, "needs the controller's token")
	for _, line := range []string{"status", "explain", "lease list", "reclaim list"} {
		wantEnd(t, command(line+" --token-file "+token), 0)
	}
	wantEnd(t, command("pause --json --token-file "+token), 1, `"code": "forbidden"`)

	s.must(os.Chmod(token, 0o644))
	wantEnd(t, testbin.Start(t, s.commandLine("check-config", "--listen", "127.0.0.1:0", "--read-token-file", token)...), 2, "--read-token-file", "chmod 600")
}

// watchLogins serves the master by TLS, and tells the pin of the certificate that made the latest call.
func (s *site) watchLogins(own selfSigned) (address string, latest func() string) {
	s.t.Helper()
	target, err := url.Parse(s.MesosURL)
	s.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	var pin atomic.Pointer[string]
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pin.Store(new(trust.Fingerprint(r.TLS.PeerCertificates[0])))
		proxy.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = proxy.ErrorLog
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own.Certificate}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return server.Listener.Addr().String(), func() string { return *pin.Load() }
}

func TestAReloadTakesUpARenewedCertificateForMesos(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.RefuseRoles("theirs")
	master, old, renewed := newSelfSigned(t), newSelfSigned(t), newSelfSigned(t)
	address, latest := s.watchLogins(master)
	d := s.openDesk("--config", s.write("site.yaml", "role: ours"), "--mesos", address, "--mesos-pin", master.pin, "--mesos-client-cert", s.install("login.pem", old))
	first := s.startJob(lab.Job{Cores: 8})

	s.install("login.pem", renewed)
	s.write("site.yaml", "role: theirs")
	d.says("reload", 2, "Not authorized")
	second := s.startJob(lab.Job{Cores: 8})
	wantSame(t, "the login after a refused reload", latest(), old.pin)

	subscriptions := s.Snapshot().Frameworks[0].Subscriptions
	s.write("site.yaml", "role: ours")
	d.says("reload", 0)
	third := s.startJob(lab.Job{Cores: 8})
	wantSame(t, "the login", latest(), renewed.pin)
	d.wantReply("GET /metrics", http.StatusOK, expiryGauge("mesos-client-certificate", renewed.Leaf.NotAfter))
	wantSame(t, "subscriptions", s.windDown(3, first, second, third).Frameworks[0].Subscriptions, subscriptions)
}

func TestAReloadMendsTheTrustInMesosAndTheSecret(t *testing.T) {
	s := newSite(t, lab.Options{Principal: "hpc", Secret: "the new secret"})
	old, renewed := newSelfSigned(t, net.IPv4(127, 0, 0, 1)), newSelfSigned(t, net.IPv4(127, 0, 0, 1))
	d := &desk{site: s, controller: s.run("--listen", "127.0.0.1:0", "--mesos", behindMesosTLS(t, s.MesosURL, renewed),
		"--mesos-ca", s.install("ca.pem", old), "--mesos-principal", "hpc", "--mesos-secret-file", s.write("secret", "the old secret"))}
	d.controller.WaitLine(because("mesos-disconnected"), "not trusted")

	s.install("ca.pem", renewed)
	s.write("secret", "the new secret")
	d.says("reload", 0)
	s.borrowAndReturn(lab.Job{Cores: 8}, 1)
}

func TestDoctorAndTheMetricsTellWhenCertificatesExpire(t *testing.T) {
	s := newSite(t, lab.Options{})
	master, login, listener := newSelfSigned(t, net.IPv4(127, 0, 0, 1)), newSelfSigned(t), newSelfSigned(t)
	flags := []string{"--mesos", behindMesosTLS(t, s.MesosURL, master, login), "--mesos-ca", master.file, "--mesos-client-cert", login.file,
		"--listen", "127.0.0.1:0", "--listen-cert", listener.file}
	doctor := testbin.Start(t, s.commandLine("doctor", flags...)...)
	wantEnd(t, doctor, 0)

	d := s.openDesk(flags...)
	scrape, err := http.NewRequestWithContext(t.Context(), http.MethodGet, d.url+"/metrics", nil)
	s.must(err)
	reply, err := (&http.Transport{TLSClientConfig: trust.Terms{Pins: []string{listener.pin}}.Config(), DisableKeepAlives: true}).RoundTrip(scrape)
	s.must(err)
	defer reply.Body.Close()
	served, err := io.ReadAll(reply.Body)
	s.must(err)

	for name, c := range map[string]selfSigned{"mesos-ca": master, "mesos-client-certificate": login, "listen-certificate": listener} {
		wantSame(t, "warnings of "+name, len(doctor.Lines("warning", name, "expires at "+c.Leaf.NotAfter.Format(time.RFC3339))), 1)
		wantSame(t, "a gauge of "+name, strings.Contains(string(served), expiryGauge(name, c.Leaf.NotAfter)), true)
	}
	wantSame(t, "a gauge of the head's login", strings.Contains(string(served), `{credential="client-certificate"}`), true)
}

func TestTheExpiryOfSlurmsTokenFollowsItsFile(t *testing.T) {
	s := newSite(t, lab.Options{})
	issue := func(expiry time.Time) string {
		claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sun":"slurm","exp":%d}`, expiry.Unix()))
		return s.write("jwt", "SLURM_JWT=eyJhbGciOiJIUzI1NiJ9."+claims+".unsigned\n")
	}
	soon, later := time.Now().Add(time.Hour), time.Now().AddDate(0, 0, 7)
	// No slurmrestd is there, and none is needed to read the token.
	flags := []string{
		"--head-type", "slurm", "--head-url", "unix://" + filepath.Join(s.dir, "socket"), "--head-token-file", issue(soon), "--partition", "burst",
		"--script-path", "/opt/node.sh", "--mesos", s.MesosURL, "--state-dir", s.stateDir, "--listen", "127.0.0.1:0",
	}
	doctor := testbin.Start(t, append([]string{"doctor"}, flags...)...)
	wantEnd(t, doctor, 4, "scontrol token")
	wantSame(t, "warnings", len(doctor.Lines("warning", "head-token slurm", "expires at")), 1)

	testbin.Start(t, append([]string{"run"}, flags...)...).WaitLine(because("started"))
	d := &desk{site: s, url: s.readState("address")}
	d.wantReply("GET /metrics", http.StatusOK, expiryGauge("head-token", soon))
	issue(later)
	d.wantReply("GET /metrics", http.StatusOK, expiryGauge("head-token", later))
}
