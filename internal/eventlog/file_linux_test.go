package eventlog

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidChown does to the test's thread what the systemd unit does. The thread ends with the test.
func forbidChown(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The call's number.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FCHOWNAT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestARotationNeedsNoChown(t *testing.T) {
	dir := t.TempDir()
	forbidChown(t)
	file := newFile(dir, 4, 5)
	file.stuck = func(err error) { t.Errorf("a rotation is reported as failed: %v", err) }
	if _, err := file.Write([]byte("one\ntwo\nsix\n")); err != nil {
		t.Fatal(err)
	}
	file.Close()
	if got := strings.Join(contents(t, dir), "|"); got != "one\n|two\n|six\n" {
		t.Errorf("the files hold %q", got)
	}
}
