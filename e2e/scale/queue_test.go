//go:build linux

package scale

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// These are Slurm 24.11's CPU times for each job in a reply, measured with 9,990 held jobs. Both come before the first byte.
const (
	slurmctldPerJob  = 17 * time.Microsecond
	slurmrestdPerJob = 700 * time.Microsecond
)

// longQueue stands in for a slurmrestd whose queue has always changed. Its records are real ones, with a few members replaced.
type longQueue struct {
	jobs      int
	silence   time.Duration
	machines  []lab.Agent
	job, node string
	// joined lists the machines as nodes, each with a job. With drained, the first has always just ended its own instead.
	joined, drained atomic.Bool
	// begun counts the reads of the queue, and served adds up the nanoseconds of all requests that have ended.
	begun, served atomic.Int64
}

// recordedFormat returns a recording's first record, with the members' values as the arguments of a format.
func recordedFormat(b *testing.B, file, list string, members ...string) string {
	b.Helper()
	reply, err := os.ReadFile("../../hpcclient/slurm/testdata/" + file)
	must(b, err)
	_, records, _ := strings.Cut(string(reply), `"`+list+`": [`)
	record, err := jsontext.NewDecoder(strings.NewReader(records)).ReadValue()
	must(b, err)
	format := strings.ReplaceAll(string(record), "%", "%%")
	for i, member := range members {
		value := regexp.MustCompile(`("` + member + `": (?:\{[^}]*"number": )?)(\d+|"[^"]*"|\[[^]]*\])`)
		if !value.MatchString(format) {
			b.Fatalf("%s has no %s", file, member)
		}
		format = value.ReplaceAllString(format, fmt.Sprintf("${1}%%[%d]v", i+1))
	}
	return format
}

func (q *longQueue) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	began, route := time.Now(), path.Base(request.URL.Path)
	defer func() { q.served.Add(int64(time.Since(began))) }()
	if route == "diag" {
		_, _ = fmt.Fprintf(w, `{"statistics":{"req_time":%d}}`, began.Unix())
		return
	}
	// The controller may hang up, so errors are of no interest.
	reply := bufio.NewWriterSize(w, 1<<20)
	defer reply.Flush()
	_, _ = fmt.Fprintf(reply, `{%q:[`, route)
	switch {
	case route == "jobs":
		q.begun.Add(1)
		select {
		case <-time.After(q.silence):
			q.writeJobs(reply)
		case <-request.Context().Done():
		}
	case route == "nodes" && q.joined.Load():
		q.writeNodes(reply)
	case route == "partitions":
		_, _ = reply.WriteString(`{"name":"burst"}`)
	}
	_, _ = reply.WriteString("]}")
}

// writeJobs has 16,000 shapes of waiting job.
func (q *longQueue) writeJobs(w io.Writer) {
	for i, format := 0, q.job; i < q.jobs; i, format = i+1, ","+q.job {
		state, nodes := `["PENDING"]`, ""
		if i > 0 && i < len(q.machines) && q.joined.Load() {
			state, nodes = `["RUNNING"]`, q.name(i)
		}
		_, _ = fmt.Fprintf(w, format, i+1, state, `"`+nodes+`"`, 1+i%16000, `""`)
	}
}

func (q *longQueue) writeNodes(w io.Writer) {
	const features = `["Mesos","burst"]`
	for i, format := 0, q.node; i < len(q.machines); i, format = i+1, ","+q.node {
		if i == 0 && q.drained.Load() {
			_, _ = fmt.Fprintf(w, format, `"`+q.name(i)+`"`, `["IDLE","DRAIN","DYNAMIC_NORM"]`, features, 0, time.Now().Unix(), `"repairs"`)
		} else {
			_, _ = fmt.Fprintf(w, format, `"`+q.name(i)+`"`, `["ALLOCATED","DYNAMIC_NORM"]`, features, 4, 1, `""`)
		}
	}
}

func (q *longQueue) name(machine int) string {
	name, _, _ := strings.Cut(q.machines[machine].Host, ".")
	return name
}

// BenchmarkLongSlurmQueue borrows 1,000 machines for 100,000 jobs, and then watches from the start of one read of the
// queue to the start of a later one. The stand-in is as slow as Slurm, or else answers at once, which costs the controller more.
func BenchmarkLongSlurmQueue(b *testing.B) {
	const machines, jobs = 1000, 100_000
	for _, c := range []struct {
		name   string
		perJob time.Duration
		reads  int64
	}{{"instant", 0, 2}, {"real", slurmctldPerJob + slurmrestdPerJob, 1}} {
		b.Run(c.name, func(b *testing.B) {
			queue := &longQueue{
				jobs: jobs, silence: jobs * c.perJob, machines: lab.Machines("cn", machines, 8, lab.Attribute{Name: "os", Value: "linux"}),
				job:  recordedFormat(b, "v0.0.42-jobs-pending.json", "jobs", "job_id", "job_state", "nodes", "memory_per_node", "tres_per_node"),
				node: recordedFormat(b, "v0.0.42-nodes-draining-drained.json", "nodes", "name", "state", "features", "alloc_cpus", "last_busy", "reason"),
			}
			began := time.Now()
			r := startFor(b, queue)
			r.await(func(s lab.Snapshot) bool { return s.Launches == machines })
			b.ReportMetric(time.Since(began).Seconds(), "s-to-launch")
			queue.joined.Store(true)

			var slowest time.Duration
			awaitReads := func(more int64) {
				for want := queue.begun.Load() + more; queue.begun.Load() < want; time.Sleep(250 * time.Millisecond) {
					_, took := r.get("/healthz")
					slowest = max(slowest, took)
				}
			}
			awaitReads(1)
			queue.drained.Store(true)
			began, cpu, served := time.Now(), r.cpuSeconds(), queue.served.Load()
			awaitReads(c.reads)
			watched, reads := time.Since(began).Seconds(), float64(c.reads)
			b.ReportMetric(watched/reads, "s-between-reads")
			b.ReportMetric(100*(r.cpuSeconds()-cpu)/watched, "%core")
			b.ReportMetric(r.megabytes("VmHWM"), "peak-MB")
			b.ReportMetric(100*time.Duration(queue.served.Load()-served).Seconds()/watched, "%serving")
			b.ReportMetric(100*reads*(jobs*slurmctldPerJob).Seconds()/watched, "%slurmctld-estimated")
			b.ReportMetric(slowest.Seconds(), "s-slowest-healthz")

			metrics, _ := r.get("/metrics")
			if raised := regexp.MustCompile(`hpcpool_alerts_raised_total\{.*-unknown.*\} [1-9].*`).FindString(metrics); raised != "" {
				b.Error(raised)
			}
			if seen := r.Snapshot(); seen.Launches != machines || seen.Kills != 0 {
				b.Errorf("%d launches and %d kills", seen.Launches, seen.Kills)
			}
		})
	}
}

func startFor(b *testing.B, queue *longQueue) *rig {
	b.Helper()
	server := httptest.NewServer(queue)
	b.Cleanup(server.Close)
	token := filepath.Join(b.TempDir(), "token")
	must(b, os.WriteFile(token, []byte("eyJhbGciOiJIUzI1NiJ9."+base64.RawURLEncoding.EncodeToString([]byte(`{"sun":"root"}`))+".c2ln"), 0o600))
	return startWith(b, lab.Options{Agents: queue.machines, NoHead: true}, func(*lab.Lab) []string {
		return []string{"--head-type", "slurm", "--head-url", server.URL, "--head-token-file", token, "--partition", "burst", "--script-path", "/opt/node.sh"}
	})
}
