//go:build linux

// Package scale measures the built program against the lab, which runs in the
// benchmark's own process. Run each benchmark once: -benchtime 1x.
package scale

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestMain(m *testing.M) { testbin.Main(m) }

const bootTime = time.Second

type rig struct {
	*lab.Lab
	b        *testing.B
	stateDir string
	// arguments start the controller, which is the process.
	arguments []string
	process   *exec.Cmd
}

// start runs a controller with default flags, beside so many machines that take a second to boot.
func start(b *testing.B, machines int, flags ...string) *rig {
	b.Helper()
	return startOnHPCPack(b, lab.Options{Agents: lab.Machines("cn", machines, 8), BootTime: bootTime}, flags...)
}

func startOnHPCPack(b *testing.B, options lab.Options, flags ...string) *rig {
	b.Helper()
	return startWith(b, options, func(cluster *lab.Lab) []string {
		certificate := filepath.Join(b.TempDir(), "client.pem")
		must(b, os.WriteFile(certificate, cluster.CertificatePEM, 0o600))
		return slices.Concat(flags, []string{"--head-url", cluster.HeadURL, "node.ps1", "setup.exe", "head01", cluster.Thumbprint, certificate})
	})
}

func startWith(b *testing.B, options lab.Options, arguments func(*lab.Lab) []string) *rig {
	b.Helper()
	cluster, err := lab.Start(options)
	must(b, err)
	b.Cleanup(cluster.Close)
	r := &rig{Lab: cluster, b: b, stateDir: filepath.Join(b.TempDir(), "state")}
	r.arguments = append([]string{"run", "--mesos", cluster.MesosURL, "--state-dir", r.stateDir, "--listen", "127.0.0.1:0"}, arguments(cluster)...)
	r.run()
	b.Cleanup(func() {
		r.kill()
		if violations := cluster.Snapshot().Violations; len(violations) > 0 {
			b.Errorf("the lab caught: %v", violations)
		}
	})
	r.await(func(s lab.Snapshot) bool { return len(s.Frameworks) > 0 })
	return r
}

func (r *rig) run() {
	r.process = testbin.Command(r.b, r.arguments...)
	must(r.b, r.process.Start())
}

func (r *rig) kill() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
}

// await looks only now and then, since a snapshot of a large lab is costly.
func (r *rig) await(done func(lab.Snapshot) bool) (seen lab.Snapshot) {
	r.b.Helper()
	r.poll(500*time.Millisecond, func() bool { seen = r.Snapshot(); return done(seen) })
	return seen
}

func (r *rig) poll(interval time.Duration, done func() bool) {
	r.b.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !done(); time.Sleep(interval) {
		if time.Now().After(deadline) {
			r.b.Fatal("the lab never got there")
		}
	}
}

// startJob runs a job on so many whole nodes, and returns how long it waited.
func (r *rig) startJob(nodes int) (id int, wait time.Duration) {
	r.b.Helper()
	id = r.Submit(lab.Job{Nodes: nodes})
	r.poll(20*time.Millisecond, func() bool { return r.JobStatus(id).State == lab.JobRunning })
	job := r.JobStatus(id)
	return id, job.Started.Sub(job.Submitted)
}

// cpuSeconds is the controller's user and system time so far.
func (r *rig) cpuSeconds() float64 { return r.cpuSecondsOf(r.process.Process.Pid) }

func (r *rig) cpuSecondsOf(pid int) float64 {
	const ticksPerSecond = 100
	_, afterName, _ := strings.Cut(r.read(fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	fields := strings.Fields(afterName)
	return (r.number(fields[11]) + r.number(fields[12])) / ticksPerSecond
}

// megabytes returns a line of the controller's /proc status, such as VmRSS.
func (r *rig) megabytes(name string) float64 {
	return r.find(r.read(fmt.Sprintf("/proc/%d/status", r.process.Process.Pid)), name+`:\s+(\d+)`) / 1024
}

// get reads from the controller's listener.
func (r *rig) get(path string) (body string, took time.Duration) {
	url := strings.TrimSpace(r.read(filepath.Join(r.stateDir, "address")))
	if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	request, err := http.NewRequestWithContext(r.b.Context(), http.MethodGet, strings.TrimSuffix(url, "/")+path, nil)
	must(r.b, err)
	began := time.Now()
	reply, err := http.DefaultClient.Do(request)
	must(r.b, err)
	defer reply.Body.Close()
	raw, err := io.ReadAll(reply.Body)
	must(r.b, err)
	if reply.StatusCode != http.StatusOK {
		r.b.Fatalf("%s: %s", path, reply.Status)
	}
	return string(raw), time.Since(began)
}

func (r *rig) read(path string) string {
	raw, err := os.ReadFile(path)
	must(r.b, err)
	return string(raw)
}

func (r *rig) find(text, pattern string) float64 {
	match := regexp.MustCompile(`(?m)^` + pattern).FindStringSubmatch(text)
	if match == nil {
		r.b.Fatalf("nothing matches %s", pattern)
	}
	return r.number(match[1])
}

func (r *rig) number(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	must(r.b, err)
	return number
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func total[Key comparable](counts map[Key]int) (sum float64) {
	for _, count := range counts {
		sum += float64(count)
	}
	return sum
}
