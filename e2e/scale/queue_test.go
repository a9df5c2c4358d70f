//go:build linux

package scale

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// longQueue stands in for a slurmrestd with no nodes. Each job asks for its own amount of memory, and its record is as long as a real one.
func longQueue(b *testing.B, jobs int) (url string) {
	b.Helper()
	var queue bytes.Buffer
	for id := 1; id <= jobs; id++ {
		fmt.Fprintf(&queue, `,{"job_id":%d,"job_state":["PENDING"],"state_reason":"Resources","partition":"burst","priority":1,"cpus":1,"node_count":1,"memory_per_node":%d%s}`,
			id, 1+id%16000, strings.Repeat(`,"another_member":""`, 107))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var records []byte
		list := path.Base(request.URL.Path)
		if list == "jobs" {
			records = queue.Bytes()[1:]
		}
		// The controller may hang up.
		_, _ = fmt.Fprintf(w, `{%q:[`, list)
		_, _ = w.Write(records)
		_, _ = fmt.Fprint(w, "]}")
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkLongSlurmQueue has 5,000 machines on offer for a queue that changes at every poll.
func BenchmarkLongSlurmQueue(b *testing.B) {
	const machines = 5000
	agents := lab.Machines("cn", machines, 8)
	for i := range agents {
		agents[i].Attributes = []lab.Attribute{{Name: "os", Value: "linux"}}
	}
	for _, jobs := range []int{20_000, 100_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			token := filepath.Join(b.TempDir(), "token")
			must(b, os.WriteFile(token, []byte("eyJhbGciOiJIUzI1NiJ9."+base64.RawURLEncoding.EncodeToString([]byte(`{"sun":"root"}`))+".c2ln"), 0o600))
			url, began := longQueue(b, jobs), time.Now()
			r := startWith(b, lab.Options{Agents: agents, NoHead: true}, func(*lab.Lab) []string {
				return []string{"--head-type", "slurm", "--head-url", url, "--head-token-file", token, "--partition", "burst", "--script-path", "/opt/node.sh"}
			})
			var slowest time.Duration
			r.await(func(s lab.Snapshot) bool {
				_, took := r.get("/healthz")
				slowest = max(slowest, took)
				return s.Launches == machines
			})
			b.ReportMetric(time.Since(began).Seconds(), "s-to-launch")
			b.ReportMetric(r.cpuSeconds(), "cpu-s")
			b.ReportMetric(slowest.Seconds(), "s-slowest-healthz")
			b.ReportMetric(r.megabytes("VmHWM"), "peak-MB")
		})
	}
}
