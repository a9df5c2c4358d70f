package slurm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// slowHead answers in fake time, with default settings. For the queue it is silent
// for a while, and then sends each piece after a pause. Later calls may change both.
type slowHead struct {
	*Client
	silence, pause time.Duration
	pieces         []string
	// hung makes every route silent.
	hung bool
}

func newSlowHead(t *testing.T, pieces ...string) *slowHead {
	t.Helper()
	h := &slowHead{pieces: pieces}
	var err error
	h.Client, err = New(Config{URL: "http://localhost", TokenFile: filepath.Join(t.TempDir(), "token"), OwnerFeature: "burst"})
	must(t, err)
	must(t, os.WriteFile(h.config.TokenFile, []byte(rootToken), 0o600))
	// A connection that was dialled for a cancelled request would otherwise be kept, and outlive the test.
	h.web.Reads.HTTPClient.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go h.serve(t.Context(), theirs, h.silence, h.pause, h.hung)
		return ours, nil
	}}
	return h
}

func (h *slowHead) serve(ctx context.Context, connection net.Conn, silence, pause time.Duration, hung bool) {
	defer connection.Close()
	send := func(after time.Duration, text string) {
		select {
		case <-time.After(after):
			_, _ = io.WriteString(connection, text) // The client may have given up.
		case <-ctx.Done():
		}
	}
	const header = "HTTP/1.0 200 OK\r\n\r\n"
	if request, err := http.ReadRequest(bufio.NewReader(connection)); err != nil || !hung && !strings.HasSuffix(request.URL.Path, "/jobs") {
		send(0, header+list("partitions"))
		return
	}
	send(silence, header)
	for _, piece := range h.pieces {
		send(pause, piece)
	}
}

// waiting returns how many jobs were read, and how long that took.
func (h *slowHead) waiting(ctx context.Context) (jobs int, took time.Duration, err error) {
	start := time.Now()
	demand, err := h.Demand(ctx)
	for _, shape := range demand["burst"].Jobs {
		jobs += shape.Count
	}
	return jobs, time.Since(start), err
}

// queueInPieces has one padded job in each.
func queueInPieces(count, size int) []string {
	pieces := make([]string, count)
	for i := range pieces {
		pieces[i] = "," + job(i+1, `"comment":"`+strings.Repeat("x", size)+`"`)
	}
	pieces[0] = `{"jobs":[` + pieces[0][1:]
	pieces[count-1] += "]}"
	return pieces
}

func TestOnlyAReplyThatKeepsArrivingOutlastsTheTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		size  int
		pause time.Duration
		jobs  int
		took  time.Duration
	}{
		"arriving":  {leastProgress, 4 * time.Second, 8, 32 * time.Second},
		"trickling": {100, 4 * time.Second, 0, 10 * time.Second},
		"stalled":   {leastProgress, time.Hour, 0, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newSlowHead(t, queueInPieces(8, c.size)...)
				h.pause = c.pause
				jobs, took, err := h.waiting(t.Context())
				wantEqual(t, jobs, c.jobs)
				wantEqual(t, took, c.took)
				if c.jobs == 0 {
					wantError(t, err, "less than 1 MiB came in 10s")
				}
			})
		})
	}
}

func TestAListIsAwaitedLongerFromAServerThatIsAlive(t *testing.T) {
	for name, c := range map[string]struct {
		silence, took time.Duration
		hung          bool
		jobs          int
	}{
		"building the list": {silence: 2 * time.Minute, took: 2 * time.Minute, jobs: 1},
		"never done":        {silence: time.Hour, took: 5 * time.Minute},
		"hung":              {silence: time.Hour, took: 10 * time.Second, hung: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newSlowHead(t, list("jobs", job(1, "")))
				_, _, err := h.waiting(t.Context())
				must(t, err)
				h.silence, h.hung = c.silence, c.hung
				jobs, took, err := h.waiting(t.Context())
				if jobs != c.jobs || took != c.took || (err == nil) != (jobs > 0) {
					t.Errorf("read %d jobs in %v (%v)", jobs, took, err)
				}
			})
		})
	}
}

// BenchmarkReadingAQueue decodes 100,000 copies of a recorded job, as slurmrestd sends them.
func BenchmarkReadingAQueue(b *testing.B) {
	const count = 100_000
	for v, reply := range map[version]string{38: recorded(b, "job-requeued.json"), 42: recordedIn(b, 42, "jobs-pending.json")} {
		_, jobs, _ := strings.Cut(reply, `"jobs": [`)
		first, err := jsontext.NewDecoder(strings.NewReader(jobs)).ReadValue()
		must(b, err)
		record := string(first)
		b.Run(v.String(), func(b *testing.B) {
			b.SetBytes(int64(count * len(record)))
			b.ReportAllocs()
			for b.Loop() {
				parts := []io.Reader{strings.NewReader(`{"jobs":[` + record)}
				for next := "," + record; len(parts) < count; {
					parts = append(parts, strings.NewReader(next))
				}
				read := 0
				_, err := decodeReply(io.MultiReader(append(parts, strings.NewReader("]}"))...), "jobs", eachRecord(func(jobRecord) error { read++; return nil }))
				if must(b, err); read != count {
					b.Fatalf("read %d jobs", read)
				}
			}
		})
	}
}

// BenchmarkJudgingAQueue is what a poll costs once 100,000 jobs have been read. A
// tenth run, on 1000 nodes, and the others are free to start or wait for those.
func BenchmarkJudgingAQueue(b *testing.B) {
	const count, nodeCount = 100_000, 1000
	nodes, free := make([]nodeRecord, nodeCount), make([]jobRecord, count)
	request := &jobRequest{Partitions: "burst", CPUs: 1, Requested: "cpu=1,node=1", TimeLimit: timeLimit{minutes: 60}}
	for i := range free {
		free[i] = jobRecord{jobCourse{ID: number(i + 1), State: "PENDING", Reason: "Priority", Priority: 1}, request}
		if job, n := &free[i], &nodes[i%nodeCount]; i < count/10 {
			n.Name = fmt.Sprint("n", i%nodeCount)
			job.State, job.Nodes, job.EndTime = "RUNNING", n.Name, number(theirs(int64(i)))
		}
	}
	waiting := slices.Clone(free)
	for i := count / 10; i < count; i++ {
		waiting[i].Dependency = fmt.Sprintf("afterok:%d(unfulfilled)", i%(count/10)+1)
	}
	s := site{served: map[string][]string{"burst": nil}, now: recordedAt}
	for name, judge := range map[string]func(){
		"demand":   func() { demandOf(free, s, (*jobRecord).pending) },
		"upcoming": func() { demandOf(waiting, s, (*jobRecord).pending) },
		"running":  func() { loadsOf(free, nodes, 0) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				judge()
			}
		})
	}
}
