package master

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// executorDelay is how long an executor takes to start or to stop a command.
const executorDelay = 20 * time.Millisecond

// TaskState is a task's state under its Mesos name.
type TaskState string

const (
	taskStaging     TaskState = "TASK_STAGING"
	taskStarting    TaskState = "TASK_STARTING"
	taskRunning     TaskState = "TASK_RUNNING"
	taskKilling     TaskState = "TASK_KILLING"
	taskKilled      TaskState = "TASK_KILLED"
	taskFinished    TaskState = "TASK_FINISHED"
	taskFailed      TaskState = "TASK_FAILED"
	taskLost        TaskState = "TASK_LOST"
	taskError       TaskState = "TASK_ERROR"
	taskDropped     TaskState = "TASK_DROPPED"
	taskUnreachable TaskState = "TASK_UNREACHABLE"
	taskGone        TaskState = "TASK_GONE"
	taskUnknown     TaskState = "TASK_UNKNOWN"
)

// Ended reports whether a task in this state on its agent is over.
func (s TaskState) Ended() bool {
	return s == taskKilled || s == taskFinished || s == taskFailed || s == taskLost
}

type task struct {
	Task
	serial    int
	framework *framework
	agent     *agent
	resources bundle
	container *containerStatus
	stop      func() // set while the command runs
	step      *world.Timer
	output    string // of a command that is only played

	kill       func() // set if a Runner has the command
	terminated bool   // a KILL has reached the process

	unacknowledged []status
	reported       TaskState // the last that reached the master
	retry          *world.Timer
	killOnReturn   bool
	costAJob       bool
}

func (m *Master) launch(f *framework, a *agent, role string, info taskInfo) {
	if i := slices.IndexFunc(a.tasks, (*task).Live); i >= 0 && !f.sharesHosts() {
		m.world.Violate(world.TwoTasksOnHost, "task %q was launched on %s beside task %q", info.TaskID.Value, a.spec.Host, a.tasks[i].ID)
	}
	t := &task{serial: len(m.tasks), framework: f, agent: a, resources: info.resources(), reported: taskStaging}
	t.Task = Task{
		ID: info.TaskID.Value, Name: info.Name, FrameworkID: f.id, Role: role, Host: a.spec.Host, State: taskStaging,
		User: cmp.Or(info.Command.User, f.info.User), Env: map[string]string{},
		Image:     cmp.Or(info.Container.Docker.Image, info.Container.Mesos.Image.Docker.Name),
		Resources: t.resources.amounts(), Launched: time.Now(),
	}
	t.readCommand(info.Command)
	m.tasks = append(m.tasks, t)
	a.tasks = append(a.tasks, t)
	f.tasks[t.ID] = t
	a.free = a.free.minus(t.resources)
	m.counters.Launches++
	if m.config.Runner != nil {
		m.run(t, info)
		return
	}
	t.step = m.world.After(executorDelay, func() { m.play(t) })
}

// sharesHosts tells a run of commands from a controller, whose tasks are whole nodes.
func (f *framework) sharesHosts() bool { return strings.HasPrefix(f.info.Name, "hpcpool exec") }

func (t *Task) readCommand(c *commandInfo) {
	t.Program, t.Argv = c.Value, c.Arguments
	if t.Shell = c.Shell == nil || *c.Shell; t.Shell {
		t.Program, t.Argv = "sh", []string{"sh", "-c", c.Value}
	}
	for _, variable := range c.Environment.Variables {
		t.Env[variable.Name] = variable.Value
	}
	for _, uri := range c.URIs {
		t.URIs = append(t.URIs, uri.URI)
	}
}

func (m *Master) startExecutor(t *task) {
	if !t.Live() {
		return
	}
	t.container = &containerStatus{
		ContainerID: id{world.NewUUID().String()},
		Networks:    []networkInfo{{[]ipAddress{{"IPv4", m.config.Address.Addr().String()}}}},
		ExecutorPID: 1000 + t.serial,
	}
	m.report(t, t.executorStatus(taskStarting, ""))
}

// play has Hosts play the command's part.
func (m *Master) play(t *task) {
	m.startExecutor(t)
	t.output = t.agent.spec.SetupOutput
	if t.Program == "" {
		m.exit(t, false, "Command has no executable path")
		return
	}
	m.report(t, t.executorStatus(taskRunning, ""))
	t.stop = m.hosts.Run(t.agent.spec, t.Task, func(status int) {
		t.stop = nil
		m.exit(t, status == 0, fmt.Sprintf("Command exited with status %d", status))
	})
}

// exit reports the end of the task's command.
func (m *Master) exit(t *task, success bool, message string) {
	state := taskFailed
	if t.terminated {
		state = taskKilled
	} else if success {
		state = taskFinished
	}
	m.report(t, t.executorStatus(state, message))
}

func (m *Master) kill(f *framework, ref taskRef) {
	t := f.tasks[ref.TaskID.Value]
	if t != nil {
		m.judgeKill(t, "KILL")
	}
	switch {
	case t == nil || !t.agent.listed():
		m.reconcileOne(f, ref)
	case ref.AgentID != nil && ref.AgentID.Value != t.agent.id:
		// A real master drops this without a word.
	case t.agent.link == disconnected:
		t.killOnReturn = true
	default:
		m.deliverKill(t)
	}
}

// judgeKill holds a framework to its attempt, whether or not the kill arrives.
func (m *Master) judgeKill(t *task, call string) {
	if t.Live() && !t.costAJob && m.hosts.Busy(t.Host) {
		t.costAJob = true
		m.world.Violate(world.KilledUnderJob, "%s of task %q while %s ran a job", call, t.ID, t.Host)
	}
}

func (m *Master) deliverKill(t *task) {
	t.killOnReturn = false
	if t.State == taskStaging {
		m.counters.Kills++
		m.report(t, t.agentStatus(taskKilled, "REASON_TASK_KILLED_DURING_LAUNCH", "Killed before delivery to the executor"))
	}
	if t.State != taskRunning || t.step.Pending() || t.terminated {
		return
	}
	m.counters.Kills++
	if t.framework.info.can("TASK_KILLING_STATE") {
		m.report(t, t.executorStatus(taskKilling, ""))
	}
	if t.kill != nil {
		t.terminated = true
		t.stop()
		return
	}
	t.step = m.world.After(executorDelay, func() {
		m.judgeKill(t, "KILL") // a job may have landed meanwhile
		m.report(t, t.executorStatus(taskKilled, "Command terminated with signal Terminated"))
	})
}

// end stops the command and frees the task's resources, once.
func (t *task) end(state TaskState) {
	if !t.Live() {
		return
	}
	t.State, t.Ended = state, time.Now()
	t.step.Stop()
	t.agent.free = t.agent.free.plus(t.resources)
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
}

// discard ends a task and forgets it, with any updates it had.
func (m *Master) discard(t *task, state TaskState) {
	t.end(state)
	t.retry.Stop()
	t.unacknowledged = nil
	delete(t.framework.tasks, t.ID)
	t.agent.tasks = slices.DeleteFunc(t.agent.tasks, func(other *task) bool { return other == t })
}

// lose is the master giving a task up, which it announces only once.
func (m *Master) lose(t *task, reason, message string) {
	if !t.reported.Ended() {
		t.framework.update(t.masterStatus(taskLost, reason, message))
	}
	m.discard(t, taskLost)
}
