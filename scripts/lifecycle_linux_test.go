package scripts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Exit codes, as docs/node-scripts.md gives them.
const (
	exitBadArguments = iota + 10
	exitPrerequisite
	exitHeadNode
	exitCertificate
	exitInstaller
	exitServices
	exitWatchdog
	exitBusy
	exitTerminated
	exitNotOurs
	exitTooLarge
	exitOpenPlace
	exitWrongName
)

// onBoth runs a scenario against each script.
func onBoth(t *testing.T, scenario func(m *machine)) {
	t.Helper()
	t.Parallel()
	t.Run("bash", func(t *testing.T) { t.Parallel(); scenario(newLinuxHost(t).machine) })
	t.Run("pwsh", func(t *testing.T) { t.Parallel(); scenario(newWindowsHost(t).machine) })
}

func (m *machine) stopCommand() string {
	if filepath.Base(m.script) == windowsScript {
		return "Stop-Service"
	}
	return "systemctl stop"
}

func TestFreshInstallIsStoppedAfterSIGKILLAndStaysStopped(t *testing.T) {
	onBoth(t, func(m *machine) {
		task := m.launchUntilRunning()
		m.wantInstalls(1)
		check(os.RemoveAll(filepath.Dir(m.script)))
		task.kill()
		m.wantReleased()
		m.reboot()
		m.wantReleased()
	})
}

func TestMatchingInstallationIsReusedAndStoppedAfterSIGTERM(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.system.install("HEAD2.example.test,head1")
		m.setServices(service{disabled: true})
		check(os.Remove(m.setup))
		m.launchUntilRunning().signalGroup(syscall.SIGTERM)
		m.wantReleased()
		m.wantInstalls(0)
	})
}

func TestOurInstallationForOtherHeadsIsReplacedAndARebootEndsIt(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.system.install(otherHeads)
		m.setServices(service{disabled: true})
		earlier := m.launchWith("-setupPath", m.setup, "-headnode", otherHeads, "-sslthumbprint", m.thumbprint)
		earlier.awaitLine("the node is running")
		earlier.kill()
		m.wantReleased()
		m.launchUntilRunning()
		m.wantInstalls(1)
		m.reboot()
		m.want("stopped", func(s *service) bool { return !s.running })
		m.wantReleased()
	})
}

func TestInstallerIsRetriedFiveTimesWithGrowingWaits(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.installerCodes = slices.Repeat([]int{67}, 10)
		m.launch().wantExit(exitInstaller, "exit code 67")
		m.wantInstalls(6)
		var waits []string
		for _, call := range m.calls("leep ") {
			if wait := call[strings.LastIndex(call, " ")+1:]; strings.HasSuffix(wait, "0") {
				waits = append(waits, wait)
			}
		}
		if got := strings.Join(waits, " "); got != "10 20 30 40 50" {
			m.t.Errorf("waited %q seconds", got)
		}
	})
}

func TestInstallerThatSucceedsWithoutInstallingIsAFailure(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.installerLies = true
		m.launch().wantExit(exitInstaller, heads)
		m.wantInstalls(1)
	})
}

func TestDeadServicesAreRestartedUntilTheyStayDown(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.installerCodes = []int{1}
		task := m.launchUntilRunning()
		m.wantInstalls(2)
		crash := func(forGood bool) {
			m.do(func() {
				m.servicesBroken = forGood
				for _, s := range m.services {
					s.running = false
				}
			})
		}
		for range 5 {
			crash(false)
			task.awaitLine("the node is running")
			m.wantRunning()
		}
		crash(true)
		task.wantExit(exitServices, "down after 3 starts")
		m.wantReleased()
	})
}

func TestSuccessorWaitsForTheWatchdogThatIsStillStopping(t *testing.T) {
	onBoth(t, func(m *machine) {
		first := m.launchUntilRunning()
		old := m.lastWatchdog()
		stopping, letStop := m.hold(m.stopCommand())
		first.kill()
		stopping()

		second := m.launch()
		second.awaitLine("waiting for an earlier task")
		letStop()
		second.awaitLine("watchdog armed")
		second.awaitLine("the node is running")
		m.await("the old watchdog's end", func() bool { return old.exited })
		m.wantRunning()
		m.wantInstalls(1)
		second.kill()
		m.wantReleased()
	})
}

func TestSuccessorThatBeatsTheWatchdogIsGuardedByIt(t *testing.T) {
	onBoth(t, func(m *machine) {
		first := m.launchUntilRunning()
		old := m.lastWatchdog()
		old.freeze()
		first.kill()

		second := m.launchUntilRunning()
		if len(m.calls(m.stopCommand())) == 0 {
			m.t.Error("the first task's services were never stopped")
		}
		old.signalGroup(syscall.SIGCONT)
		m.shorten("lock_wait_seconds")
		m.launch().wantExit(exitBusy, "still holds this machine")
		m.wantRunning()
		second.kill()
		m.wantReleased()
	})
}

func TestKilledWatchdogComesBack(t *testing.T) {
	onBoth(t, func(m *machine) {
		task := m.launchUntilRunning()
		m.lastWatchdog().kill()
		task.awaitLine("watchdog armed")

		// Killed together with the task, it has only the system to bring it back.
		task.signalGroup(syscall.SIGSTOP)
		m.lastWatchdog().kill()
		task.kill()
		m.wantRunning()
		m.do(m.system.revive)
		m.wantReleased()
	})
}

func TestNothingIsInstalledWithoutAWatchdog(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.watchdogBroken = true
		m.launch().wantExit(exitWatchdog, "watchdog")
		m.wantInstalls(0)
	})
}

func TestMissingInstallerIsNamed(t *testing.T) {
	onBoth(t, func(m *machine) {
		check(os.Remove(m.setup))
		m.launch().wantExit(exitPrerequisite, m.setup)
	})
}

func TestBadArgumentsChangeNothing(t *testing.T) {
	onBoth(t, func(m *machine) {
		for cause, args := range map[string][]string{
			"-setupPath is missing":    {"-headnode", heads, "-sslthumbprint", m.thumbprint},
			`-headnode 'h" -x;$(y)?'`:  {"-setupPath", m.setup, "-headnode", "h\" -x;$(y)\n", "-sslthumbprint", m.thumbprint},
			"40 hexadecimal digits":    {"-setupPath", m.setup, "-headnode", heads, "-sslthumbprint", m.thumbprint + "\n"},
			"unknown argument '-color": {"-setupPath", m.setup, "-headnode", heads, "-sslthumbprint", m.thumbprint, "-color", "red"},
		} {
			m.launchWith(args...).wantExit(exitBadArguments, cause)
		}
		m.wantUntouched()
	})
}

// harmless matches output, questions, and the securing of the script's own folder.
var harmless = regexp.MustCompile(`^(> |Get-|id -u|getconf |hpcagent status|systemctl --quiet is-|icacls.exe .*hpcpool-node )`)

// wantUntouched checks that the script did no more than look and complain.
func (m *machine) wantUntouched() {
	m.t.Helper()
	for _, call := range m.calls("") {
		if !harmless.MatchString(call) {
			m.t.Errorf("the script called %s", call)
		}
	}
}
