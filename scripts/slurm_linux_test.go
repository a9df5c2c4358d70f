package scripts

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// What the script does once it has joined is tested in e2e/slurm, with real slurmd.
const slurmScript = "slurm-node.sh"

func TestSlurmScriptPassesShellcheck(t *testing.T) {
	t.Parallel()
	output(t, nil, testneed.Program(t, "apt-get install shellcheck", "shellcheck"), slurmScript)
}

// It is not parallel, since a fork elsewhere could hold the stand-ins open while they are run.
func TestSlurmScriptRefusals(t *testing.T) {
	const badArguments = 10
	bash := testneed.Program(t, "apt-get install bash", "bash")
	// With only these on PATH, a refusal that failed to come could start nothing.
	bin := t.TempDir()
	for name, says := range map[string]string{"uname": "cn1.example.test", "id": "1000"} {
		check(os.WriteFile(bin+"/"+name, []byte("#!/bin/sh\necho "+says+"\n"), 0o700))
	}
	for _, c := range []struct {
		args  []string
		code  int
		cause string
	}{
		{[]string{"-token=secret"}, badArguments, "unknown argument '-token':"},
		{[]string{"-features"}, badArguments, "-features needs a value"},
		{[]string{"-features", "a State=IDLE"}, badArguments, "must be names"},
		{[]string{"-features", "a\n\x1b[2J"}, badArguments, "'a??[2J' must be names"},
		{[]string{"-headnode", "a,b,c"}, badArguments, "one or two"},
		{[]string{"-cpus", "0"}, badArguments, "above 0"},
		{[]string{"-memoryMB", "64G"}, badArguments, "with no unit"},
		{[]string{"-gpus", "a100"}, badArguments, "MODEL:NUMBER"},
		{[]string{"-headnode", "head", "-slurmConf", "slurm.conf"}, badArguments, "give only one"},
		{[]string{"-headnode", "head,CN1.example.test:6817"}, exitHeadNode, "is the head node"},
		{[]string{"HPCPOOL_HOST=ip-10-0-0-5.internal"}, exitWrongName, "offered as 'ip-10-0-0-5.internal' but calls itself 'cn1.example.test'"},
		{[]string{"HPCPOOL_HOST=cn10.example.test"}, exitWrongName, "offered as 'cn10.example.test'"},
		{[]string{"HPCPOOL_HOST=CN1.other.test"}, exitPrerequisite, "must run as root"},
		{[]string{"-FEATURES", "Mesos,burst", "-gpus", "a100:2"}, exitPrerequisite, "must run as root"},
	} {
		command := exec.CommandContext(t.Context(), bash, append([]string{slurmScript}, c.args...)...)
		command.Env = []string{"PATH=" + bin}
		if strings.HasPrefix(c.args[0], "HPCPOOL_") {
			command.Args, command.Env = command.Args[:2], append(command.Env, c.args...)
		}
		said, _ := command.CombinedOutput()
		if code := command.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(said), c.cause) {
			t.Errorf("%q ended with %d and %q, want %d and %q", c.args, code, said, c.code, c.cause)
		}
	}
}
