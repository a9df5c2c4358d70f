package master

import (
	"cmp"
	"time"
)

// defaultGrace is a default agent's time from SIGTERM to SIGKILL.
const defaultGrace = 3 * time.Second

// Runner really runs a task's command, where Hosts only plays its part. It is
// called under the world's lock, and must take that lock to call back. Neither
// result waits: terminate sends SIGTERM, and SIGKILL after the grace period.
type Runner func(Launch, Progress) (terminate, kill func())

// Launch is a task with what only its agent needs to know.
type Launch struct {
	Task
	Files   []File
	Grace   time.Duration // from SIGTERM to SIGKILL
	Wrapper []string
	CutOff  func() bool // whether the agent is out of reach; needs the world's lock
}

// File is a URI to fetch into the sandbox.
type File struct {
	URI        string `json:"value" mesos:"required"`
	OutputFile string `json:"output_file"`
	Executable bool   `json:"executable"`
	Extract    *bool  `json:"extract"` // true unless given
}

// Progress is how a Runner reports: NotStarted alone, or Started and then Ended.
type Progress struct {
	NotStarted func(why string)
	Started    func()
	Ended      func(success bool, message string)
}

// run hands a task to the Runner. It stays staging while its files are fetched.
func (m *Master) run(t *task, info taskInfo) {
	launch := Launch{
		Task: t.Task, Files: info.Command.URIs, Wrapper: t.agent.spec.Wrapper,
		Grace:  cmp.Or(time.Duration(info.KillPolicy.GracePeriod.Nanoseconds), defaultGrace),
		CutOff: func() bool { return t.agent.cutOff },
	}
	t.stop, t.kill = m.config.Runner(launch, Progress{
		NotStarted: func(why string) {
			m.report(t, t.agentStatus(taskFailed, "REASON_CONTAINER_LAUNCH_FAILED", "Failed to launch container: "+why))
		},
		Started: func() {
			m.startExecutor(t)
			m.report(t, t.executorStatus(taskRunning, ""))
		},
		Ended: func(success bool, message string) { m.exit(t, success, message) },
	})
}
