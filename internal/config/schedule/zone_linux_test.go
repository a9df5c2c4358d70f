package schedule

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// The test runs itself again in a mount namespace of its own, where it can cover up the system's zones.
func TestZonesNeedNoSystemData(t *testing.T) {
	const inChild = "SCHEDULE_TEST_WITHOUT_ZONES"
	if os.Getenv(inChild) != "" {
		for _, dir := range []string{"/usr/share/zoneinfo", "/usr/share/lib/zoneinfo", "/usr/lib/locale/TZ", "/etc/zoneinfo"} {
			if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil && !os.IsNotExist(err) {
				t.Skipf("%s cannot be covered: %v", dir, err)
			}
		}
		summer := time.Date(2026, 7, 1, 0, 0, 0, 0, must(ParseZone("Europe/Berlin")))
		if name, _ := summer.Zone(); name != "CEST" {
			t.Errorf("Berlin's summer time is %s", name)
		}
		return
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	// Go also looks for zones in its own installation.
	child.Env = append(os.Environ(), inChild+"=1", "ZONEINFO=", "GOROOT="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNS,
		Cloneflags:   syscall.CLONE_NEWUSER,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil || bytes.Contains(output, []byte("--- SKIP")):
		testneed.Missing(t, "the right to mount in a user namespace", fmt.Sprintf("allow it, or run as root (%v: %s)", err, output))
	case err != nil:
		t.Errorf("%v\n%s", err, output)
	}
}
