package scripts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// A windowsHost simulates services, the registry, the certificate store, Task
// Scheduler and the installers, for PowerShell 7 on Linux.
type windowsHost struct {
	*machine
	registry    struct{ ClusterConnectionString, SSLThumbprint, InstalledRole string }
	certificate struct {
		HasPrivateKey bool
		NotAfter      time.Time
	}
	scheduled  string // the scheduled task's definition
	ignoreStop bool   // services end only when their process is killed
	icaclsCode int
	acls       map[string]acl // by path; others are as under Program Files
}

type acl struct {
	Owner string
	Rules []accessRule
}

type accessRule struct {
	IdentityReference, AccessControlType, PropagationFlags string
	FileSystemRights                                       int32
}

const (
	administrators, users, authenticatedUsers = "S-1-5-32-544", "S-1-5-32-545", "S-1-5-11"

	fullControl, modify, readAndRun, addFolder, addFile = 0x1F01FF, 0x1301BF, 0x1200A9, 4, 2
)

func allowing(sid string, rights int32) acl {
	return acl{administrators, []accessRule{
		{administrators, "Allow", "None", fullControl}, {sid, "Allow", "None", rights},
		// Neither of these gives a right to the path itself.
		{authenticatedUsers, "Allow", "InheritOnly", modify}, {"S-1-5-32-546", "Deny", "None", fullControl},
	}}
}

func powerShell(t *testing.T) (command, env []string) {
	t.Helper()
	pwsh := testneed.Program(t, "install PowerShell (conda-forge package powershell)", "pwsh")
	return []string{pwsh, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"}, []string{
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "POWERSHELL_DIAGNOSTICS_OPTOUT=1",
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_EnableDiagnostics=0", "DOTNET_ROOT=" + os.Getenv("DOTNET_ROOT"), "PATH=" + os.Getenv("PATH"),
		// These cut the cost of many short runs: no recompiling of hot code, no locale data.
		"DOTNET_TC_CallCountingDelayMs=FFFFF", "DOTNET_EnableWriteXorExecute=0", "DOTNET_MultiCoreJitNoProfileGather=1",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
	}
}

func newWindowsHost(t *testing.T) *windowsHost {
	t.Helper()
	command, env := powerShell(t)
	h := &windowsHost{machine: newMachine(t, windowsScript)}
	h.acls = map[string]acl{"/": allowing(authenticatedUsers, modify)} // as the root of a data drive is
	h.system, h.command, h.thumbprint = h, command, strings.Repeat("0e12", 10)
	h.certificate.HasPrivateKey, h.certificate.NotAfter = true, time.Now().Add(48*time.Hour).Truncate(time.Second)
	h.env = slices.Concat(h.env, env, []string{
		"COMPUTERNAME=BORROWED-HOST-0", "SystemRoot=" + h.root, "TMPDIR=" + h.root,
		"ProgramFiles=" + filepath.Join(h.root, "Program Files "+hostileName),
		"STANDINS=" + must(filepath.Abs("testdata/standins.ps1")),
	})
	h.edit(`param\(.*`, "$0; . $$env:STANDINS")
	h.setup = filepath.Join(h.root, hostileName, "setup.exe")
	writeFile(h.setup, "")
	return h
}

func asJSON[T any](value T) string { return string(must(json.Marshal(value))) }

func after(call []string, flag string) string { return call[slices.Index(call, flag)+1] }

func (h *windowsHost) answer(call []string) (int, string) {
	switch call[0] {
	case "Get-ItemProperty":
		return 0, asJSON(h.registry)
	case "Get-Item":
		if after(call, "-LiteralPath") == `Cert:\LocalMachine\My\`+h.thumbprint {
			return 0, asJSON(h.certificate)
		}
	case "Get-Acl":
		if found, ok := h.acls[after(call, "-LiteralPath")]; ok {
			return 0, asJSON(found)
		}
		return 0, asJSON(allowing(users, readAndRun))
	case "Get-ScheduledTask":
		return 0, asJSON(h.scheduled != "")
	case "icacls.exe":
		return 0, asJSON(h.icaclsCode)
	case "Clear-DnsClientCache":
	case "Start-Process":
		return 0, asJSON(h.startProcess(after(call, "-FilePath"), after(call, "-ArgumentList")))
	case "Register-ScheduledTask":
		if h.watchdogBroken {
			return 1, "Access is denied."
		}
		h.scheduled = strings.Join(call, " ")
	case "Start-ScheduledTask":
		h.trigger("")
	case "Unregister-ScheduledTask":
		h.scheduled = ""
	case "Get-Service":
		return 0, h.describe(strings.Split(after(call, "-Name"), ","))
	case "Get-CimInstance":
		if after(call, "-ClassName") == "Win32_ComputerSystem" {
			return 0, `{"NumberOfLogicalProcessors": ` + machineCPUs + `}`
		}
		// A service's name serves as its process id.
		return 0, fmt.Sprintf(`{"ProcessId": %q}`, strings.Split(after(call, "-Filter"), "'")[1])
	case "Stop-Process":
		h.services[after(call, "-Id")].running = false
	default:
		return h.control(call, h.services[after(call, "-Name")])
	}
	return 0, ""
}

func (h *windowsHost) control(call []string, s *service) (int, string) {
	switch call[0] {
	case "Set-Service":
		s.atBoot, s.disabled = after(call, "-StartupType") == "Automatic", after(call, "-StartupType") == "Disabled"
	case "Stop-Service":
		s.running = s.running && h.ignoreStop
	case "Start-Service":
		if s.disabled || h.servicesBroken {
			return 1, "The service did not start."
		}
		s.running = true
	default:
		h.t.Errorf("unexpected call: %q", call)
	}
	return 0, ""
}

func (h *windowsHost) describe(names []string) string {
	type record struct{ Name, Status, StartType string }
	records := []record{}
	for _, name := range names {
		s := h.services[name]
		if s == nil {
			continue
		}
		r := record{name, "Stopped", "Manual"}
		if s.running {
			r.Status = "Running"
		}
		if s.disabled {
			r.StartType = "Disabled"
		} else if s.atBoot {
			r.StartType = "Automatic"
		}
		records = append(records, r)
	}
	return asJSON(records)
}

func (h *windowsHost) startProcess(program, arguments string) int {
	if filepath.Base(program) == "msiexec.exe" {
		if !strings.HasPrefix(arguments, "/x {02985CCE") {
			return 1605
		}
		h.registry.ClusterConnectionString = ""
		clear(h.services)
		return 0
	}
	if want := `-unattend -Quiet -ComputeNode:"` + heads + `" -SSLThumbprint:` + h.thumbprint; program != h.setup || arguments != want {
		h.t.Errorf("ran %q with %q, want %q with %q", program, arguments, h.setup, want)
	}
	if h.registry.ClusterConnectionString != "" {
		h.t.Error("setup ran over an existing installation")
	}
	return h.runInstaller(heads)
}

func (h *windowsHost) install(heads string) {
	h.registry.ClusterConnectionString, h.registry.SSLThumbprint = heads, strings.ToUpper(h.thumbprint)
	for _, name := range []string{"HpcManagement", "HpcNodeManager", "HpcMonitoringClient", "HpcSoaDiagMon"} {
		h.services[name] = &service{running: !h.servicesBroken, atBoot: true}
	}
}

// trigger starts the scheduled task if its definition has the text and no instance is running.
func (h *windowsHost) trigger(text string) {
	action := regexp.MustCompile(`-File "([^"]+)" (-\w+)`).FindStringSubmatch(h.scheduled)
	if action != nil && strings.Contains(h.scheduled, text) && !slices.ContainsFunc(h.watchdogs, (*process).alive) {
		h.watchdogs = append(h.watchdogs, h.spawn(slices.Concat(h.command, action[1:])))
	}
}

func (h *windowsHost) boot()   { h.trigger("-AtStartup") }
func (h *windowsHost) revive() { h.trigger("-RepetitionInterval") }
