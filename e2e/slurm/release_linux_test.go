package slurm

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	// programVariable saves each isolated test from building the program again.
	programVariable = "E2E_SLURM_PROGRAM"
	treeVariable    = "HPCPOOL_SLURM_TREE"
	nowhere         = "/run/absent"
	scontrolPath    = "/usr/bin/scontrol"
)

// release is a Slurm to test against: the machine's own, or 24.11 in a Debian 13 tree.
type release struct {
	name string
	// api is the only version that 24.11 is to serve.
	api string
}

var (
	installed = release{name: "installed"}
	current   = release{"24.11", "v0.0.42"}
	everyAPI  = []release{installed, {"24.11-v0.0.40", "v0.0.40"}, {"24.11-v0.0.41", "v0.0.41"}, current}
)

// restAlone is true of the tree's Slurm, where hpcpool gets no scontrol unless a test names it.
func (r release) restAlone() bool { return r != installed }

func (r release) need(t *testing.T) {
	t.Helper()
	if r == installed {
		if missing := slurmlab.Missing(); missing != "" {
			testneed.Missing(t, missing, "run it "+slurmlab.Install)
		}
		return
	}
	const install = "as root, run .ci/slurm-tree FOLDER, and set " + treeVariable + " to that folder"
	tree := os.Getenv(treeVariable)
	if _, err := os.Stat(tree + "/usr/sbin/slurmrestd"); tree == "" || err != nil {
		testneed.Missing(t, "Slurm 24.11", install)
	}
	probe := exec.CommandContext(t.Context(), "true")
	if slurmlab.Isolate(probe); probe.Run() != nil {
		testneed.Missing(t, "the right to make namespaces", install)
	}
}

func TestMain(m *testing.M) {
	if slurmlab.Isolated() {
		os.Exit(m.Run())
	}
	// The tests mostly wait, so more may run at once than there are processors. A given -parallel wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testbin.Main(m)
}

// withSlurm runs the scenario as a subtest on each release. The overrides are lines of slurm.conf.
func withSlurm(t *testing.T, scenario func(*site), overrides ...string) {
	t.Helper()
	withReleases(t, []release{installed, current}, scenario, overrides...)
}

// withReleases runs each subtest again in namespaces of its own, and there runs the scenario.
func withReleases(t *testing.T, releases []release, scenario func(*site), overrides ...string) {
	t.Helper()
	t.Parallel()
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			if slurmlab.Isolated() {
				scenario(r.start(t, overrides))
				return
			}
			r.need(t)
			t.Parallel()
			only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
			again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+only)
			again.Env = append(os.Environ(), programVariable+"="+testbin.Path(t))
			slurmlab.Isolate(again)
			if r.api != "" {
				again.Env = append(again.Env, "SLURMRESTD_DATA_PARSER_PLUGINS="+r.api)
			}
			output, err := again.CombinedOutput()
			switch {
			case err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" "):
				t.Skipf("%s", output)
			case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
				t.Fatalf("in its namespaces (%v):\n%s", err, output)
			}
			t.Logf("%s", output)
		})
	}
}

func (r release) start(t *testing.T, overrides []string) *site {
	t.Helper()
	s := &site{t: t, release: r}
	if r != installed {
		s.must(enterTree(os.Getenv(treeVariable)))
	}
	s.must(slurmlab.Start(t.Context(), overrides...))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("slurmctld's log ends:\n%s", slurmlab.Log("slurmctld"))
			outputs, _ := filepath.Glob(slurmlab.Dir + "/[0-9]*.*")
			complaints, _ := filepath.Glob(slurmlab.Dir + "/hpcpool-sandboxes-*/*/stderr")
			for _, path := range append(outputs, complaints...) {
				text, _ := os.ReadFile(path)
				t.Logf("%s:\n%s", path, text)
			}
		}
	})
	return s
}

// enterTree makes a tree this process's root, with the program and the source in sight. It writes nothing to the tree.
func enterTree(tree string) error {
	const source, program = "/mnt/source", "/mnt/hpcpool"
	// This comes first, or the mounts below would show on the host.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	bind := func(from, to string) error {
		return syscall.Mount(from, tree+to, "", syscall.MS_BIND|syscall.MS_REC, "")
	}
	return errors.Join(
		// unshare needs the root to be a mount point.
		bind(tree, ""), bind("/dev", "/dev"),
		syscall.Mount("sysfs", tree+"/sys", "sysfs", syscall.MS_RDONLY, ""),
		syscall.Mount("tmpfs", tree+"/tmp", "tmpfs", 0, ""),
		syscall.Mount("tmpfs", tree+"/mnt", "tmpfs", 0, "mode=755"),
		os.Mkdir(tree+source, 0o755), bind("../..", source),
		os.WriteFile(tree+program, nil, 0o600), bind(os.Getenv(programVariable), program),
		syscall.Chroot(tree), os.Chdir(source+"/e2e/slurm"),
		os.Setenv(programVariable, program), os.Setenv("PATH", "/usr/sbin:/usr/bin"),
	)
}
