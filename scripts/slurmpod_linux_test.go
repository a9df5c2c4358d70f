package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// The stand-in ignores SIGTERM, so that only the end of its namespace can end it.
const stubbornSlurmd = `#!/bin/sh
trap '' TERM
case $* in
-C) echo "NodeName=cn1 CPUs=64 RealMemory=256000" ;;
*-G) [ -z "$PROBE_HANGS" ] || { echo probing >"$PROBE_HANGS"; sleep 600; } ;;
*) echo "slurmd $*"; [ -z "$SLURMD_STATUS" ] || exit "$SLURMD_STATUS"; sleep 600 ;;
esac
`

// startInPod runs the script as the first process of a PID namespace, with no unshare or flock on PATH.
// The shell command comes first, in a mount namespace and a folder of its own.
//
// Its callers are not parallel, since a fork elsewhere could hold the stand-ins open while they are run.
func startInPod(t *testing.T, prepare string, env []string, args ...string) *testbin.Process {
	t.Helper()
	pod := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	probe := exec.CommandContext(t.Context(), "true")
	if probe.SysProcAttr = pod; probe.Run() != nil {
		testneed.Missing(t, "the right to make namespaces", "run it as root")
	}
	dir := t.TempDir()
	must(Write(dir))
	for _, name := range []string{"bash", "id", "stat", "readlink", "timeout", "sleep", "mount", "mkdir", "ln", "chmod"} {
		check(os.Symlink(testneed.Program(t, "apt-get install bash coreutils mount", name), filepath.Join(dir, name)))
	}
	check(os.WriteFile(dir+"/slurmd", []byte(stubbornSlurmd), 0o700))
	check(os.WriteFile(dir+"/uname", []byte("#!/bin/sh\necho cn1\n"), 0o700))

	command := testbin.Program(t, dir+"/bash", append([]string{"-ec", prepare + "\n" + `exec bash "$0" "$@"`, slurmScript}, args...)...)
	command.Dir, command.SysProcAttr = dir, pod
	command.Env = append([]string{"PATH=" + dir, "HPCPOOL_CONTAINED=1"}, env...)
	return testbin.StartCommand(t, command)
}

func wantEnd(t *testing.T, task *testbin.Process, code int, cause string) {
	t.Helper()
	if got := task.Wait(); got != code || len(task.Lines(cause)) == 0 {
		t.Errorf("it ended with %d, want %d and %q", got, code, cause)
	}
}

func TestSlurmScriptInAPodJoinsWithTheGivenSizeAndEndsOnSIGTERM(t *testing.T) {
	task := startInPod(t, "", []string{"HPCPOOL_GIVEN_CPUS=7", "HPCPOOL_GIVEN_MEMORY_MB=900", "HPCPOOL_GIVEN_GPUS=0"}, "-headnode", "head")
	task.WaitLine("slurmd -D -Z -N cn1 --conf-server head --conf CPUs=7 RealMemory=900 Feature=Mesos State=DRAIN")
	task.Signal(syscall.SIGTERM)
	wantEnd(t, task, 18, "told to stop")
}

func TestSlurmScriptInAPodEndsOnSIGTERMWhileItAsksForGPUs(t *testing.T) {
	mark := t.TempDir() + "/mark"
	// Without its time limit, nothing but the signal ends the wait.
	const noLimit = `echo 'shift 3; exec "$@"' >endless; chmod +x endless; ln -sf endless timeout`
	task := startInPod(t, noLimit, []string{"PROBE_HANGS=" + mark}, "-headnode", "head", "-gpus", "2")
	testbin.Await(t, "the question", func() bool { return exists(mark) })
	task.Signal(syscall.SIGTERM)
	wantEnd(t, task, 18, "told to stop")
}

func TestSlurmScriptInAPodSaysWhyItEnds(t *testing.T) {
	for _, c := range []struct {
		variable string
		code     int
		cause    string
	}{
		{"SLURMD_STATUS=3", 15, "slurmd ended with status 3"},
		{"HPCPOOL_GIVEN_CPUS=0", exitTooLarge, "the lender gave less"},
		{"HPCPOOL_HOST=cn2", exitWrongName, "take hostNetwork out"},
		{"HPCPOOL_CONTAINED=0", exitPrerequisite, "unshare is not on PATH"},
	} {
		wantEnd(t, startInPod(t, "", []string{c.variable}, "-headnode", "head"), c.code, c.cause)
	}
}

func TestSlurmScriptInAPodTakesItsConfigurationFromAConfigMap(t *testing.T) {
	const volume = `mkdir conf; mount -t tmpfs -o mode=777 none conf; mkdir -m 755 conf/..1; : >conf/..1/slurm.conf
		chmod 644 conf/..1/slurm.conf; ln -s ..1 conf/..data; ln -s ..data/slurm.conf conf`
	args := []string{"-slurmConf", "conf/slurm.conf", "-gpus", "0"}
	startInPod(t, volume+"; mount -o remount,ro conf", nil, args...).WaitLine("slurmd -D -Z -N cn1 -f conf/slurm.conf")
	wantEnd(t, startInPod(t, volume, nil, args...), 21, "users other than root can change")
}
