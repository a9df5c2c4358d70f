package scripts

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

func TestBashPassesShellcheck(t *testing.T) {
	t.Parallel()
	output(t, nil, testneed.Program(t, "apt-get install shellcheck", "shellcheck"), linuxScript)
}

func TestBashRefusals(t *testing.T) {
	t.Parallel()
	for cause, c := range map[string]struct {
		code    int
		prepare func(h *linuxHost)
	}{
		"must run as root":       {exitPrerequisite, func(h *linuxHost) { h.uid = "1000" }},
		"openssl is not on PATH": {exitPrerequisite, func(h *linuxHost) { check(os.Remove(h.path("bin/openssl"))) }},
		"no certificate at":      {exitPrerequisite, func(h *linuxHost) { check(os.Remove(h.beside("hpcpack.pfx"))) }},
		"no file at gone":        {exitPrerequisite, func(h *linuxHost) { h.env = append(h.env, "HPCPOOL_NODE_AUTHENTICATION_KEY_FILE=gone") }},
		"takes no authentication key": {exitPrerequisite, func(h *linuxHost) {
			writeFile(h.setup, "")
			writeFile(h.beside("hpcpack.authenticationkey"), "key")
		}},
		"with its password in":  {exitCertificate, func(h *linuxHost) { writeFile(h.beside("hpcpack.pfx.password"), "wrong") }},
		"but -sslthumbprint is": {exitCertificate, func(h *linuxHost) { h.thumbprint = strings.Repeat("0", 40) }},
		"has expired":           {exitCertificate, func(h *linuxHost) { h.issue(pkcs12.Modern, time.Now().Add(-time.Hour)) }},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			h := newLinuxHost(t)
			c.prepare(h)
			h.launch().wantExit(c.code, cause)
			h.wantInstalls(0)
		})
	}
}

func TestBashRefusesAHeadNode(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	h.launch("-headnode", "other,"+strings.ToUpper(must(os.Hostname()))+".example.test").wantExit(exitHeadNode, "head node")
	h.wantUntouched()
}

func TestBashKeepsSecretsOutOfSight(t *testing.T) {
	t.Parallel()
	const key = `k3y '$(x)`
	h := newLinuxHost(t)
	h.issue(pkcs12.LegacyRC2, time.Now().Add(time.Hour))
	check(os.Rename(h.beside("hpcpack.pfx"), h.beside("other.pfx")))
	writeFile(h.beside("password"), must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pfxPassword+"\r\n")))
	writeFile(h.beside("key"), "\ufeff"+key+"\r\n")
	h.launchUntilRunning("-certFile", h.beside("other.pfx"), "-certPasswordFile", h.beside("password"), "-authenticationKeyFile", h.beside("key"))

	// Of setup.py's call, only its last word is hidden from the process list.
	if shown := h.calls(key); len(shown) != 1 || strings.Count(shown[0], key) != 1 || !strings.HasSuffix(shown[0], " -authenticationkey:"+key) {
		t.Errorf("the key must reach setup.py and nothing else: %q", shown)
	}
	if shown := h.calls(pfxPassword); len(shown) > 0 {
		t.Errorf("the password shows in %q", shown)
	}
	if exists(h.path("run/hpcpool-node/node.pfx")) || exists(h.path("run/hpcpool-node/node.pem")) {
		t.Error("a copy of the private key was left behind")
	}
}

func TestBashReinstallsWhenAnyDetailDiffers(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(h *linuxHost){
		"certificate": func(h *linuxHost) { h.issue(pkcs12.Modern, time.Now().Add(time.Hour)) },
		"key":         func(h *linuxHost) { writeFile(h.beside("hpcpack.authenticationkey"), "new") },
		"host name": func(h *linuxHost) {
			config := h.path("agent/nodemanager.json")
			writeFile(config, strings.Replace(string(must(os.ReadFile(config))), "/registerrequested", "-image/registerrequested", 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newLinuxHost(t)
			h.launchUntilRunning().kill()
			h.wantReleased()
			change(h)
			h.launchUntilRunning()
			h.wantInstalls(2)
		})
	}
}

func TestBashStopsANativeUnitItselfOnSIGTERM(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	h.serviceFile = "etc/systemd/system/hpcagent.service"
	task := h.launchUntilRunning()
	h.lastWatchdog().signalGroup(syscall.SIGSTOP)
	task.signalGroup(syscall.SIGTERM)
	task.wantExit(exitTerminated, "signal")
	h.want("stopped", func(s *service) bool { return !s.running })
}

func TestBashWatchdogOutwaitsAnInstallerThatOutlivesTheTask(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	installing, letFinish := h.hold("setup.py -install")
	task := h.launch()
	installing()
	check(task.cmd.Process.Kill())
	// The installer is still alive, so this also shows that it did not inherit the task's lock.
	h.lastWatchdog().awaitLine("waiting for the installer")
	letFinish()
	h.wantReleased()
	if !h.mayStart() {
		t.Error("the boot guard was left behind")
	}
}

func TestBashKilledWithItsInstallerLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	h.unmanaged = true
	installing, _ := h.hold("setup.py -install")
	task := h.launch()
	installing()
	h.do(func() { h.install(heads) })
	task.kill()
	h.wantReleased()
	if exists(h.path("run/hpcpool-node/node.pfx")) {
		t.Error("a copy of the private key was left behind")
	}
}

func TestBashInstallCutShortByPowerLossDoesNotStartAtBoot(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	installed, _ := h.hold("systemctl disable")
	h.launch()
	installed()
	h.reboot()
	h.want("enabled, yet stopped", func(s *service) bool { return s.atBoot && !s.running })
	h.launchUntilRunning()
}

func TestBashWatchdogWorksWithoutSystemd(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	check(os.RemoveAll(h.path("run/systemd")))
	h.detachedWatchdog = true
	h.launchUntilRunning().kill()
	// The lock is free once the watchdog is done.
	output(t, nil, h.path("bin/flock"), "--wait", "120", h.path("run/hpcpool-node/watchdog.lock"), "true")
	h.wantReleased()
	if calls := h.calls("systemctl"); len(calls) > 0 {
		t.Errorf("called %q", calls)
	}
}
