package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// onTerminal returns what a command shows on a pseudo-terminal.
func (d *desk) onTerminal(name string, variables ...string) string {
	d.t.Helper()
	screen, terminal := openTerminal(d.t)
	command := testbin.Command(d.t, name, "--state-dir", d.stateDir)
	command.Stdout, command.Env = terminal, append(append(command.Env, "TERM=xterm"), variables...)
	d.must(errors.Join(command.Start(), terminal.Close()))
	shown, _ := io.ReadAll(screen) // A terminal ends with an error.
	d.must(command.Wait())
	return string(shown)
}

func TestOperatorsTerminalHasOnlyOurColoursAndNoneWithNoColor(t *testing.T) {
	const wipe = "\x1b[2J"
	agents := lab.Machines("cn", 1, 8)
	agents[0].Host = "cn" + wipe
	s := newSite(t, lab.Options{Agents: agents})
	d := s.openDesk()
	s.Submit(lab.Job{Cores: 8})
	d.comesToSay("explain", "1 with a bad host name")

	for _, name := range []string{"status", "explain", "log"} {
		if shown := d.onTerminal(name, "NO_COLOR="); !strings.Contains(shown, "\x1b[2m") || strings.Contains(shown, wipe) {
			t.Errorf("%s shows %q", name, shown)
		}
		if shown := d.onTerminal(name, "NO_COLOR=1"); shown == "" || strings.Contains(shown, "\x1b") {
			t.Errorf("with NO_COLOR, %s shows %q", name, shown)
		}
	}
}

// leaveTheNetwork gives this goroutine, and the processes that it starts, a
// network with nothing but loopback. The thread is put back afterwards: if it
// ended, so would the processes that other tests had started from it.
func leaveTheNetwork(t *testing.T) {
	t.Helper()
	ip := testneed.Program(t, "apt-get install iproute2", "ip")
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = home.Close() })
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		runtime.UnlockOSThread()
		testneed.Missing(t, "the right to make a network namespace", "run it as root")
	}
	t.Cleanup(func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			t.Fatal(err)
		}
		runtime.UnlockOSThread()
	})
	wantEnd(t, testbin.StartCommand(t, exec.CommandContext(t.Context(), ip, "link", "set", "lo", "up")), 0)
}

func (s *site) writeLocalhostCertificate() (path string) {
	s.t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	s.must(err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	s.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	s.must(err)
	return s.write("server.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestOperatorOffLoopbackNeedsTheTokenToRead(t *testing.T) {
	s := newSite(t, lab.Options{})
	// The lab stays outside, so the controller is cut off from it, and serves all the same.
	leaveTheNetwork(t)
	const address = "localhost:9000"
	token := filepath.Join(s.stateDir, "token")
	status := func(flags ...string) *testbin.Process {
		return testbin.Start(t, append([]string{"status", "--addr", address}, flags...)...)
	}

	p := s.run("--listen", "0.0.0.0:9000", "--allow-insecure", "listen")
	p.WaitLine(because("config-warning"), "without TLS")
	p.WaitLine(because("started"))
	wantEnd(t, status(), 1, "needs the controller's token")
	wantEnd(t, status("--token-file", token), 0, "http://"+address)
	p.Kill()

	certificate := s.writeLocalhostCertificate()
	p = s.run("--listen", "0.0.0.0:9000", "--listen-cert", certificate)
	p.WaitLine(because("started"))
	wantEnd(t, status("--token-file", token), 1, "wants TLS")
	wantEnd(t, status("--token-file", token, "--addr", "https://"+address), 1, "with --ca")
	wantEnd(t, status("--ca", certificate), 1, "needs the controller's token")
	wantEnd(t, status("--ca", certificate, "--token-file", token), 0, "https://"+address)
	wantSame(t, "warnings", p.Lines("without TLS"), nil)
}
