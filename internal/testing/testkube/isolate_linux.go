package testkube

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	binVariable      = "HPCPOOL_KUBE_BIN"
	isolatedVariable = "TESTKUBE_ISOLATED"
	programVariable  = "TESTKUBE_PROGRAM"
	cniDir           = "/usr/lib/cni"

	namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

	install = "as root, run 'micromamba create -p FOLDER -c conda-forge kubernetes-server kubernetes-client etcd', set " +
		binVariable + " to FOLDER/bin, and on Debian run 'apt-get install containerd runc containernetworking-plugins iproute2'"
)

// Main is [testbin.Main] for a package whose tests call [Run] with [Options.Program].
func Main(m *testing.M) {
	if Isolated() {
		os.Exit(m.Run())
	}
	testbin.Main(m)
}

// Isolated reports whether this is the process that [Run] or [Benchmark] started.
func Isolated() bool { return os.Getpid() == 1 && os.Getenv(isolatedVariable) != "" }

// Run runs the calling test again in namespaces of its own, and there runs the scenario beside a new cluster.
// What the test does before it calls Run, it does in both processes.
func Run(t *testing.T, o Options, scenario func(*Cluster)) {
	t.Helper()
	if Isolated() {
		scenario(start(t, o))
		return
	}
	// Subtests mostly wait, so many may run at once.
	output, err := again(t, o, t.Output(), "-test.v", "-test.parallel=32", "-test.run="+only(t, "test.run"))
	switch {
	case err == nil && strings.Contains(output, "--- SKIP: "+t.Name()+" "):
		t.SkipNow()
	case err != nil || !strings.Contains(output, "--- PASS: "+t.Name()+" "):
		t.Fatalf("it did not pass in its namespaces: %v", err)
	}
}

// Benchmark is [Run] for a benchmark. The scenario runs once, and its metrics are passed on.
func Benchmark(b *testing.B, o Options, scenario func(*Cluster)) {
	b.Helper()
	if Isolated() {
		scenario(start(b, o))
		return
	}
	output, err := again(b, o, io.Discard, "-test.run=^$", "-test.benchtime=1x", "-test.bench="+only(b, "test.bench"))
	result := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(b.Name()) + `\S*\s+1\s(.*)$`).FindStringSubmatch(output)
	if err != nil || result == nil {
		b.Fatalf("in its namespaces (%v):\n%s", err, output)
	}
	for metric := range slices.Chunk(strings.Fields(result[1]), 2) {
		value, err := strconv.ParseFloat(metric[0], 64)
		if err != nil || len(metric) < 2 {
			b.Fatalf("%q is no metric:\n%s", metric, output)
		}
		b.ReportMetric(value, metric[1])
	}
	b.ReportMetric(0, "ns/op")
}

// only returns a pattern for this test, which keeps what the given flag says of its subtests.
func only(tb testing.TB, given string) string {
	tb.Helper()
	var levels []string
	for name := range strings.SplitSeq(tb.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
	}
	if asked := strings.Split(flag.Lookup(given).Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	return strings.Join(levels, "/")
}

// again runs this test program as the first process of new namespaces. All that it starts ends with it.
func again(tb testing.TB, o Options, progress io.Writer, args ...string) (string, error) {
	tb.Helper()
	path := need(tb, o)
	flag.Visit(func(given *flag.Flag) {
		if !strings.HasPrefix(given.Name, "test.") {
			args = append(args, fmt.Sprintf("-%s=%s", given.Name, given.Value))
		}
	})
	child := exec.CommandContext(tb.Context(), os.Args[0], args...)
	// These could point at a real cluster.
	child.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBE") || strings.HasPrefix(variable, "SLURM") || strings.Contains(strings.ToUpper(variable), "_PROXY=")
	})
	child.Env = append(child.Env, isolatedVariable+"=1", "PATH="+path)
	if o.Program {
		child.Env = append(child.Env, programVariable+"="+testbin.Path(tb))
	}
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Pdeathsig: syscall.SIGKILL}
	if o.Kubelets > 0 {
		child.SysProcAttr.Cloneflags |= syscall.CLONE_NEWCGROUP
		child.SysProcAttr.UseCgroupFD, child.SysProcAttr.CgroupFD = true, newCgroup(tb)
	}
	var output strings.Builder
	child.Stdout = io.MultiWriter(&output, progress)
	child.Stderr = child.Stdout
	err := child.Run()
	return output.String(), err
}

// need skips the test unless the cluster can run, and returns the PATH that it runs with.
func need(tb testing.TB, o Options) string {
	tb.Helper()
	programs := []string{"kube-apiserver", "etcd", "kube-scheduler", "kubectl", "ip", "mount", "bash"}
	if o.controllers() {
		programs = append(programs, "kube-controller-manager")
	}
	if o.Kubelets > 0 {
		programs = append(programs, "kubelet", "containerd", "ctr", "runc", "nsenter", "ldd", cniDir+"/ptp")
	}
	path, bin := os.Getenv("PATH"), os.Getenv(binVariable)
	if bin != "" {
		path = fmt.Sprintf("%s%c%s", bin, filepath.ListSeparator, path)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(filepath.Join(bin, program)); err != nil {
			testneed.Program(tb, install, program)
		}
	}
	probe := exec.CommandContext(tb.Context(), "true")
	if probe.SysProcAttr = (&syscall.SysProcAttr{Cloneflags: namespaces}); probe.Run() != nil {
		testneed.Missing(tb, "the right to make namespaces", install)
	}
	return path
}
