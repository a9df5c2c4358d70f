package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

const (
	// An agent that does not answer can tie up only a few of the reads.
	maxReads, maxReadsPerAgent = 64, 4

	shortestPoll = 50 * time.Millisecond
	longestPoll  = time.Second
	// pollPerTask stretches longestPoll, so that thousands of silent tasks cost little.
	pollPerTask = 5 * time.Millisecond

	// agentPatience is how long an agent may fail before the rest of an ended task's output is given up.
	agentPatience = 10 * time.Second
	retryInterval = 500 * time.Millisecond
)

// outputFile is a file in a sandbox, and how far it has been shown.
type outputFile struct {
	name   string
	stream stream
	source source
	offset int64
	lines  splitter
}

// taskFiles are those that Mesos gives every task.
func taskFiles(from source) []outputFile {
	return []outputFile{
		{name: string(stdout), stream: stdout, source: from},
		{name: string(stderr), stream: stderr, source: from, lines: splitter{dropChatter: true}},
	}
}

// output brings the tasks' files to the console.
type output struct {
	ctx       context.Context
	sandboxes *framework.SandboxReader
	console   *Console
	reads     chan struct{}
	following atomic.Int64
	agents    map[string]*agentLink // by agent URL and host; only prepare uses it
}

// agentLink is what the readings on one agent share.
type agentLink struct {
	reads chan struct{}

	mu            sync.Mutex
	fault         error
	since, latest time.Time // of the present run of faults
}

func newOutput(ctx context.Context, sandboxes *framework.SandboxReader, console *Console) *output {
	return &output{ctx: ctx, sandboxes: sandboxes, console: console, reads: make(chan struct{}, maxReads), agents: map[string]*agentLink{}}
}

// reading is the output of one task.
type reading struct {
	*output
	sandbox  framework.Sandbox
	agent    *agentLink
	files    []outputFile
	ended    chan struct{}
	follower sync.WaitGroup
}

func (o *output) prepare(sandbox framework.Sandbox, files []outputFile) *reading {
	if o.sandboxes == nil {
		files = nil
	}
	key := sandbox.AgentURL + " " + sandbox.Host
	if o.agents[key] == nil {
		o.agents[key] = &agentLink{reads: make(chan struct{}, maxReadsPerAgent)}
	}
	return &reading{output: o, sandbox: sandbox, agent: o.agents[key], files: files, ended: make(chan struct{})}
}

// follow shows output as it comes, until finish.
func (r *reading) follow() {
	r.following.Add(1)
	r.follower.Go(func() {
		defer r.following.Add(-1)
		for wait := shortestPoll; ; {
			select {
			case <-r.ended:
				return
			case <-r.ctx.Done():
				return
			case <-time.After(wait):
			}
			wait = min(2*wait, max(longestPoll, time.Duration(r.following.Load())*pollPerTask))
			for more := true; more; {
				// A fault is the agent's to report, and nothing is lost by it yet.
				if more, _ = r.readEach(false); more {
					wait = shortestPoll
				}
			}
		}
	})
}

// finish shows the rest of an ended task's output.
func (r *reading) finish(how ending) error {
	close(r.ended)
	r.follower.Wait()
	if how == unplaced {
		return nil
	}
	defer func() {
		for i := range r.files {
			file := &r.files[i]
			r.console.show(file.source, file.stream, file.lines.rest())
		}
	}()
	for {
		more, err := r.readEach(how == finished)
		switch {
		case more:
		case err == nil:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%w: the sandbox is gone, or the agent is older than Mesos 1.5", err)
		case how == lost, errors.Is(err, fs.ErrPermission), r.agent.hopeless() != nil, r.ctx.Err() != nil:
			return err
		default:
			time.Sleep(retryInterval)
		}
	}
}

// readEach reads one piece of each file, so that a busy one does not hold the others up.
func (r *reading) readEach(mustExist bool) (more bool, fault error) {
	for i := range r.files {
		file := &r.files[i]
		data, err := r.read(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if mustExist {
				fault = err
			}
		case err != nil:
			return more, err
		case len(data) > 0:
			more = true
			file.offset += int64(len(data))
			r.console.show(file.source, file.stream, file.lines.split(data))
		}
	}
	return more && r.console.fault() == nil, fault
}

func (r *reading) read(file *outputFile) ([]byte, error) {
	for _, limit := range []chan struct{}{r.agent.reads, r.reads} {
		limit <- struct{}{}
		defer func() { <-limit }()
	}
	if err := r.agent.hopeless(); err != nil {
		return nil, err
	}
	data, err := r.sandboxes.Read(r.ctx, r.sandbox, file.name, file.offset)
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w: give a login that may read sandboxes, with --agent-principal", err)
	}
	if r.agent.record(err) && r.ctx.Err() == nil {
		r.console.warnf("cannot read output from %s: %v", r.sandbox.Host, err)
	}
	return data, err
}

// record notes how a read went, and reports whether it starts a run of faults.
func (a *agentLink) record(err error) (first bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		a.fault = nil
		return false
	}
	if first = a.fault == nil; first {
		a.since = time.Now()
	}
	a.fault, a.latest = err, time.Now()
	return first
}

// hopeless returns the fault of an agent that has failed for long and just now,
// which spares each of its tasks a time-out of its own.
func (a *agentLink) hopeless() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest.Sub(a.since) >= agentPatience && time.Since(a.latest) < retryInterval {
		return a.fault
	}
	return nil
}
