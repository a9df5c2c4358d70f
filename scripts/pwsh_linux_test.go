package scripts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestPowerShellIsASCII(t *testing.T) {
	if at := strings.IndexFunc(string(must(os.ReadFile(windowsScript))), func(r rune) bool { return r > unicode.MaxASCII }); at >= 0 {
		t.Errorf("byte %d is not ASCII, so PowerShell 5.1 would read it by the local code page", at)
	}
}

func TestPowerShellUsesNoSyntaxNewerThan51(t *testing.T) {
	t.Parallel()
	command, env := powerShell(t)
	dir := t.TempDir()
	command = append(command, "testdata/newer-syntax.ps1", windowsScript)
	samples := []string{"$a ? 1 : 2", "$a ?? 1", "$a ??= 1", "${a}?.b", "${a}?[0]", "a && b", "a || b", "a &",
		"a\n| b", "1u", "\"`e\"", "$IsWindows", "function f { clean {} }", "if ("}
	for i, sample := range samples {
		path := filepath.Join(dir, fmt.Sprintf("sample%d.ps1", i))
		writeFile(path, sample)
		command = append(command, path)
	}
	findings := output(t, append(env, "HOME="+dir), command...)
	if strings.Contains(findings, windowsScript) {
		t.Error(findings)
	}
	for i, sample := range samples {
		if !strings.Contains(findings, fmt.Sprintf("sample%d.ps1:", i)) {
			t.Errorf("the check missed %q", sample)
		}
	}
}

func TestPowerShellRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		code    int
		cause   string
		prepare func(h *windowsHost)
	}{
		"head role":      {exitHeadNode, "head node", func(h *windowsHost) { h.registry.InstalledRole = "HN" }},
		"head service":   {exitHeadNode, "head node", func(h *windowsHost) { h.services["HpcScheduler"] = new(service) }},
		"head name":      {exitHeadNode, "head node", func(h *windowsHost) { h.env = append(h.env, "COMPUTERNAME=HEAD2") }},
		"no private key": {exitCertificate, "no private key", func(h *windowsHost) { h.certificate.HasPrivateKey = false }},
		"expired":        {exitCertificate, "has expired", func(h *windowsHost) { h.certificate.NotAfter = time.Now().Add(-48 * time.Hour).Truncate(time.Second) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newWindowsHost(t)
			c.prepare(h)
			h.launch().wantExit(c.code, c.cause)
			h.wantUntouched()
		})
	}
}

func TestPowerShellNeedsAFolderThatOnlyAdministratorsCanUse(t *testing.T) {
	t.Parallel()
	h := newWindowsHost(t)
	h.icaclsCode = 5
	h.launch().wantExit(exitPrerequisite, "administrator")
	if calls := h.calls("ScheduledTask"); len(calls) > 0 {
		t.Errorf("called %q", calls)
	}
}

func TestPowerShellDoesNotRetryAnUnsuitableCertificate(t *testing.T) {
	t.Parallel()
	h := newWindowsHost(t)
	h.installerCodes = []int{1603, 13818}
	h.launch().wantExit(exitCertificate, "13818")
	h.wantInstalls(2)
	if n := len(h.calls("Clear-DnsClientCache")); n != 1 {
		t.Errorf("DNS was flushed %d times, want once, before the retry", n)
	}
}

func TestPowerShellTakes3010AndItsWatchdogKillsHungServices(t *testing.T) {
	t.Parallel()
	h := newWindowsHost(t)
	h.installerCodes, h.ignoreStop = []int{3010}, true
	h.shorten("stop_wait_seconds")
	task := h.launchUntilRunning()
	h.wantInstalls(1)
	definition := h.calls("Register-ScheduledTask")[0]
	for _, want := range []string{
		"-UserId S-1-5-18", "-ExecutionTimeLimit 00:00:00", "-AtStartup", "-MultipleInstances IgnoreNew",
		`-File "` + filepath.Join(h.root, "Program Files "+hostileName, "hpcpool-node", "watchdog.ps1") + `" -watchdog -Trigger`,
	} {
		if !strings.Contains(definition, want) {
			t.Errorf("the scheduled task lacks %s: %s", want, definition)
		}
	}
	task.kill()
	h.wantReleased()
	if len(h.calls("Unregister-ScheduledTask")) == 0 {
		t.Error("the scheduled task was left behind")
	}
}

func TestPowerShellWatchdogCatchesAnInstallThatOutlivesTheTask(t *testing.T) {
	t.Parallel()
	h := newWindowsHost(t)
	stopped := func() bool {
		for _, s := range h.services {
			if s.running || !s.disabled {
				return false
			}
		}
		return true
	}
	installing, _ := h.hold("Start-Process")
	task := h.launch()
	installing()
	swept, letSweep := h.hold("Start-Sleep -Seconds 5")
	task.kill()
	swept()
	h.do(func() { h.install(heads) })
	letSweep()
	h.await("the late services' end", stopped)

	// Windows Installer may also finish its work during a reboot.
	h.powerOff()
	h.do(func() { h.install(heads) })
	h.reboot()
	h.await("the services' end after the reboot", stopped)

	// An unfinished installation is not reused, though it looks right.
	task = h.launchUntilRunning()
	h.wantInstalls(1)
	task.kill()
	h.wantReleased()
}
