// Package runner is the part of a Mesos agent that runs commands: sandboxes, the
// fetcher and the command executor. It isolates nothing: users,
// volumes and resource limits are ignored.
package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Runner runs the tasks of all agents. Start and Sandbox need the world's lock.
type Runner struct {
	world *world.World
	root  string

	ctx     context.Context // ends with Close, and kills every command
	killAll context.CancelFunc
	running sync.WaitGroup

	started int
	latest  map[taskKey]*process // an id can be used again
}

type taskKey struct{ frameworkID, taskID string }

// New makes the folder that holds the sandboxes.
func New(w *world.World) (*Runner, error) {
	root, err := os.MkdirTemp("", "hpcpool-sandboxes-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for the lab's sandboxes: %w", err)
	}
	r := &Runner{world: w, root: root, latest: map[taskKey]*process{}}
	r.ctx, r.killAll = context.WithCancel(context.Background())
	return r, nil
}

// Start is a [master.Runner]: it fetches a task's files and runs its command.
func (r *Runner) Start(launch master.Launch, progress master.Progress) (terminate, kill func()) {
	r.started++
	p := &process{launch: launch, sandbox: filepath.Join(r.root, strconv.Itoa(r.started))}
	p.killed, kill = context.WithCancel(r.ctx)
	p.terminated, terminate = context.WithCancel(p.killed)
	r.latest[taskKey{launch.FrameworkID, launch.ID}] = p
	if r.ctx.Err() == nil {
		r.running.Go(func() {
			defer kill()
			p.run(r.world, progress)
		})
	}
	return terminate, kill
}

// Sandbox is the task's working folder, or empty if it has none.
func (r *Runner) Sandbox(task master.Task) string {
	if p := r.latest[taskKey{task.FrameworkID, task.ID}]; p != nil {
		return p.sandbox
	}
	return ""
}

// Open opens a file of a task's sandbox.
func (r *Runner) Open(frameworkID, taskID, name string) (io.ReadSeekCloser, error) {
	var p *process
	var cutOff bool
	r.world.View(func() {
		p = r.latest[taskKey{frameworkID, taskID}]
		cutOff = p != nil && p.launch.CutOff()
	})
	switch {
	case p == nil:
		return nil, os.ErrNotExist
	case cutOff:
		return nil, master.ErrCutOff
	}
	return os.OpenInRoot(p.sandbox, name)
}

// Close kills every command, waits for them, and removes the sandboxes.
func (r *Runner) Close() {
	r.world.View(r.killAll) // under the lock, so that no Start is half done
	r.running.Wait()
	_ = os.RemoveAll(r.root) // what is left is in the system's temporary folder
}
