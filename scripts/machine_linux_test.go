package scripts

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	heads       = "head1,head2.example.test"
	machineCPUs = "16"
	// hostileName would split, expand or match if anything took it for code.
	hostileName = `a b'c $(exit 9) $x;[d]&` + "`e"
	// patience only bounds how long a failing test hangs.
	patience = time.Minute
)

// A system is the part of a machine that differs between Linux and Windows.
// Its methods run with the machine locked.
type system interface {
	// answer carries out a stand-in's call.
	answer(call []string) (code int, text string)
	// install leaves what a successful installer would.
	install(heads string)
	// boot does what the system does at start-up.
	boot()
	// revive does what the system does about a killed watchdog.
	revive()
}

type service struct{ running, atBoot, disabled bool }

// A machine is a simulated host. A real script runs on it, and every stand-in
// passes its call here over loopback, as a line of tab-separated words.
type machine struct {
	t          *testing.T
	system     system
	root       string
	script     string
	setup      string
	thumbprint string
	command    []string
	env        []string

	mu             sync.Mutex
	changed        *sync.Cond
	log            []string
	processes      []*process
	watchdogs      []*process
	holds          map[string]chan struct{}
	services       map[string]*service
	installerCodes []int // exit codes of the next installs; then 0
	installs       int
	installerLies  bool // exits 0 and does nothing
	servicesBroken bool
	watchdogBroken bool
	off            bool
	// detachedWatchdog is set where the script starts a watchdog that the machine cannot see.
	detachedWatchdog bool
}

func newMachine(t *testing.T, script string) *machine {
	t.Helper()
	m := &machine{t: t, root: t.TempDir(), holds: map[string]chan struct{}{}, services: map[string]*service{}}
	m.changed = sync.NewCond(&m.mu)
	sandbox := filepath.Join(m.root, "sandbox "+hostileName)
	must(Write(sandbox))
	m.script = filepath.Join(sandbox, script)

	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	m.env = []string{fmt.Sprint("MACHINE_PORT=", listener.Addr().(*net.TCPAddr).Port), "HOME=" + m.root}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go m.serve(conn)
		}
	}()
	t.Cleanup(func() {
		m.powerOff()
		listener.Close()
		if t.Failed() {
			m.do(func() { t.Log("\n" + strings.Join(m.log[max(0, len(m.log)-150):], "\n")) })
		}
	})
	return m
}

func (m *machine) serve(conn net.Conn) {
	defer conn.Close()
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return
	}
	call := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	entry := strings.Join(call, " ")
	var held chan struct{}
	m.do(func() {
		m.log = append(m.log, entry)
		for text, gate := range m.holds {
			if strings.Contains(entry, text) {
				held = gate
				delete(m.holds, text)
			}
		}
	})
	if held != nil {
		select {
		case <-held:
		case <-m.t.Context().Done():
			return
		}
	}
	code, text := 0, ""
	if call[0] == "sleep" || call[0] == "Start-Sleep" {
		// The scripts' waits are cut short; this only keeps their polling from spinning.
		time.Sleep(40 * time.Millisecond)
	} else {
		m.do(func() {
			if !m.off {
				code, text = m.system.answer(call)
			}
		})
	}
	fmt.Fprintf(conn, "%d\t%s\n", code, text)
}

func (m *machine) do(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.changed.Broadcast()
	change()
}

func (m *machine) await(what string, done func() bool) {
	m.t.Helper()
	late := false
	defer time.AfterFunc(patience, func() { m.do(func() { late = true }) }).Stop()
	m.do(func() {
		m.t.Helper()
		for !done() {
			if late {
				m.t.Fatalf("never saw: %s", what)
			}
			m.changed.Wait()
		}
	})
}

// calls returns the logged calls and output lines that hold the text.
func (m *machine) calls(text string) (found []string) {
	m.do(func() {
		found = slices.DeleteFunc(slices.Clone(m.log), func(entry string) bool { return !strings.Contains(entry, text) })
	})
	return found
}

// hold stalls the next call that holds the text, before it takes effect.
func (m *machine) hold(text string) (reached, release func()) {
	gate := make(chan struct{})
	m.do(func() { m.holds[text] = gate })
	return func() { m.await(text, func() bool { return m.holds[text] == nil }) }, func() { close(gate) }
}

// edit changes the one line of the script that matches, as an operator might.
func (m *machine) edit(pattern, replacement string) {
	m.t.Helper()
	line, source := regexp.MustCompile("(?m)^"+pattern+"$"), must(os.ReadFile(m.script))
	if n := len(line.FindAll(source, -1)); n != 1 {
		m.t.Fatalf("%d lines match %s", n, pattern)
	}
	check(os.WriteFile(m.script, line.ReplaceAll(source, []byte(replacement)), 0o600))
}

// shorten sets one of the script's limits, named in snake case, to zero.
func (m *machine) shorten(limit string) {
	m.t.Helper()
	m.edit(`(?i)((?:readonly |\$)`+strings.ReplaceAll(limit, "_", "_?")+` ?= ?)\d+`, "${1}0")
}

func (m *machine) runInstaller(heads string) (code int) {
	m.installs++
	if !slices.ContainsFunc(m.watchdogs, (*process).alive) && !m.detachedWatchdog {
		m.t.Error("the installer ran with no watchdog")
	}
	if len(m.installerCodes) > 0 {
		code, m.installerCodes = m.installerCodes[0], m.installerCodes[1:]
	}
	if (code == 0 || code == 3010) && !m.installerLies {
		m.system.install(heads)
	}
	return code
}

func (m *machine) powerOff() {
	var all []*process
	m.do(func() { m.off, all = true, slices.Clone(m.processes) })
	for _, p := range all {
		p.signalGroup(syscall.SIGKILL)
	}
	m.await("power off", func() bool { return !slices.ContainsFunc(m.processes, (*process).alive) })
}

func (m *machine) reboot() {
	m.powerOff()
	m.do(func() {
		m.off = false
		for _, s := range m.services {
			s.running = s.atBoot
		}
		m.system.boot()
	})
}

func (m *machine) want(state string, holds func(*service) bool) {
	m.t.Helper()
	m.do(func() {
		m.t.Helper()
		if len(m.services) == 0 {
			m.t.Errorf("no services, want them %s", state)
		}
		for name, s := range m.services {
			if !holds(s) {
				m.t.Errorf("%s is %+v, want it %s", name, *s, state)
			}
		}
	})
}

func (m *machine) wantRunning() {
	m.t.Helper()
	m.want("running, but not at boot", func(s *service) bool { return s.running && !s.atBoot })
}

// wantReleased waits for the watchdogs to finish, and checks their work.
func (m *machine) wantReleased() {
	m.t.Helper()
	m.await("the watchdogs' end", func() bool { return !slices.ContainsFunc(m.watchdogs, (*process).alive) })
	m.want("stopped and disabled", func(s *service) bool { return !s.running && s.disabled })
}

func (m *machine) wantInstalls(want int) {
	m.t.Helper()
	m.do(func() {
		m.t.Helper()
		if m.installs != want {
			m.t.Errorf("the installer ran %d times, want %d", m.installs, want)
		}
	})
}

func writeFile(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(content), 0o600))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func output(t *testing.T, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, out)
	}
	return strings.TrimSpace(string(out))
}
