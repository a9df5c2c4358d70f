package master

import (
	"time"
)

// defaultGrace is a default agent's time from SIGTERM to SIGKILL.
const defaultGrace = 3 * time.Second

// Runner really runs tasks' commands, where Hosts only plays their part. It is
// called under the world's lock, and must take that lock to call back.
type Runner interface {
	Start(launch Launch, progress Progress) Process
}

// Launch is a task with what only its agent needs to know.
type Launch struct {
	Task
	Files []File
	Grace time.Duration // from SIGTERM to SIGKILL
}

// File is a URI to fetch into the sandbox.
type File struct {
	URI, OutputFile     string
	Executable, Extract bool
}

// Progress is how a Runner reports: NotStarted alone, or Started and then Ended.
type Progress struct {
	NotStarted func(why string)
	Started    func()
	Ended      func(success bool, message string)
}

// Process is a task on its way or running. Neither method waits.
type Process interface {
	Terminate() // SIGTERM, then SIGKILL after the grace period
	Kill()
}

func (info taskInfo) launch(t Task) Launch {
	launch := Launch{Task: t, Grace: time.Duration(info.KillPolicy.GracePeriod.Nanoseconds)}
	if launch.Grace == 0 {
		launch.Grace = defaultGrace
	}
	for _, uri := range info.Command.URIs {
		launch.Files = append(launch.Files, File{uri.Value, uri.OutputFile, uri.Executable, uri.Extract == nil || *uri.Extract})
	}
	return launch
}

// run hands a task to the Runner. It stays staging while its files are fetched.
func (m *Master) run(t *task, launch Launch) {
	t.process = m.config.Runner.Start(launch, Progress{
		NotStarted: func(why string) {
			if t.Live() {
				m.report(t, t.agentStatus(taskFailed, "REASON_CONTAINER_LAUNCH_FAILED", "Failed to launch container: "+why))
			}
		},
		Started: func() {
			if t.Live() {
				t.container = m.newContainer(t)
				m.report(t, t.executorStatus(taskStarting, ""))
				m.report(t, t.executorStatus(taskRunning, ""))
			}
		},
		Ended: func(success bool, message string) {
			state := taskFailed
			switch {
			case !t.Live():
				return
			case t.terminated:
				state = taskKilled
			case success:
				state = taskFinished
			}
			m.report(t, t.executorStatus(state, message))
		},
	})
	t.stop = t.process.Terminate
}
