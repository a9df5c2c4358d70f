package scripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const otherHeads = "head1,elsewhere"

func (m *machine) setServices(state service) {
	m.do(func() {
		for _, s := range m.services {
			*s = state
		}
	})
}

// wantRefusal launches a task, which must change nothing.
func (m *machine) wantRefusal(code int, cause string) {
	m.t.Helper()
	m.do(func() { m.log = nil })
	m.launch().wantExit(code, cause)
	m.wantUntouched()
}

func TestAnotherClustersInstallationIsRefusedInAnyState(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.system.install(otherHeads)
		m.wantRefusal(exitNotOurs, "did not install")
		m.setServices(service{disabled: true})
		m.wantRefusal(exitNotOurs, "did not install")
	})
}

func TestAPermanentNodeOfThisClusterIsRefused(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.system.install(heads)
		for _, state := range []service{{running: true}, {atBoot: true}} {
			m.setServices(state)
			m.wantRefusal(exitNotOurs, "runs or starts at boot")
		}
	})
}

func TestOurInstallationIsRefusedOnceAnotherHasTakenItOver(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.launchUntilRunning().kill()
		m.wantReleased()
		m.setServices(service{running: true, atBoot: true})
		m.wantRefusal(exitNotOurs, "runs or starts at boot")

		check(os.RemoveAll(filepath.Join(m.root, "etc/init.d")))
		m.do(func() { m.system.install(otherHeads) })
		m.setServices(service{disabled: true})
		m.wantRefusal(exitNotOurs, "did not install")
	})
}

func TestAMachineLargerThanWhatWasGivenIsRefused(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.env = append(m.env, "HPCPOOL_GIVEN_CPUS=4")
		m.wantRefusal(exitTooLarge, "all 16 CPUs of this machine, but Mesos gave 4")
		m.env = append(m.env, "HPCPOOL_NODE_EXTRA_CPUS=2")
		m.wantRefusal(exitTooLarge, "HPCPOOL_NODE_EXTRA_CPUS=12")
		m.env = append(m.env, "HPCPOOL_NODE_EXTRA_CPUS=two")
		m.wantRefusal(exitBadArguments, "whole number")
		m.env = append(m.env, "HPCPOOL_GIVEN_CPUS=14", "HPCPOOL_NODE_EXTRA_CPUS=2")
		m.launchUntilRunning()
	})
}

func TestAMachineThatMesosCallsByAnotherNameIsRefused(t *testing.T) {
	onBoth(t, func(m *machine) {
		own := must(os.Hostname())
		offered := strings.ToUpper(own) + ".example.test"
		if _, windows := m.system.(*windowsHost); windows {
			own, offered = "BORROWED-HOST-0", "borrowed-host-017.example.test"
		}
		m.env = append(m.env, "HPCPOOL_HOST=ip-10-0-0-5.internal")
		m.wantRefusal(exitWrongName, "calls this machine ip-10-0-0-5.internal, but it would join the head as "+own)
		m.env = append(m.env, "HPCPOOL_HOST="+offered)
		m.launchUntilRunning()
	})
}

func TestBashRefusesWhatOthersCanChange(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(h *linuxHost) string{
		"the script":          func(h *linuxHost) string { return h.script },
		"the script's folder": func(h *linuxHost) string { return filepath.Dir(h.script) },
		"a folder above":      func(h *linuxHost) string { return h.root },
		"the installer":       func(h *linuxHost) string { return h.setup },
		"its archive":         func(h *linuxHost) string { return h.beside("hpcnodeagent.tar.gz") },
		"the certificate":     func(h *linuxHost) string { return h.beside("hpcpack.pfx") },
		"where a link leads": func(h *linuxHost) string {
			writeFile(h.path("open/key"), "")
			check(os.Symlink(h.path("open/key"), h.beside("hpcpack.authenticationkey")))
			return h.path("open")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newLinuxHost(t)
			path := open(h)
			check(os.Chmod(path, 0o775))
			h.wantRefusal(exitOpenPlace, "can change "+path+",")
		})
	}
}

func TestBashRefusesAStickyFolderWhereASettingCouldBeAdded(t *testing.T) {
	t.Parallel()
	h := newLinuxHost(t)
	check(os.Chmod(filepath.Dir(h.setup), os.ModeSticky|0o777))
	h.wantRefusal(exitOpenPlace, "hpcpack.authenticationkey")
}

func TestPowerShellRefusesWhatOthersCanChange(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(h *windowsHost) (string, acl){
		"a folder made in C:": func(h *windowsHost) (string, acl) {
			return filepath.Dir(h.script), allowing(authenticatedUsers, modify)
		},
		"a user's script":           func(h *windowsHost) (string, acl) { return h.script, acl{Owner: "S-1-5-21-1-2-3-1500"} },
		"a folder above":            func(h *windowsHost) (string, acl) { return h.root, allowing(users, modify) },
		"room beside the installer": func(h *windowsHost) (string, acl) { return filepath.Dir(h.setup), allowing(users, addFile|addFolder) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newWindowsHost(t)
			path, rights := open(h)
			h.acls[path] = rights
			h.launch().wantExit(exitOpenPlace, "can change "+path+",")
			h.wantInstalls(0)
		})
	}
}
