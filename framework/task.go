package framework

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

// TaskState is Mesos's name for the state of a task.
type TaskState string

// States of a task that holds its resources.
const (
	TaskStaging  TaskState = "TASK_STAGING"
	TaskStarting TaskState = "TASK_STARTING"
	TaskRunning  TaskState = "TASK_RUNNING"
	TaskKilling  TaskState = "TASK_KILLING"
)

// States of a task that has ended, or never began.
const (
	TaskFinished TaskState = "TASK_FINISHED"
	TaskFailed   TaskState = "TASK_FAILED"
	TaskKilled   TaskState = "TASK_KILLED"
	TaskError    TaskState = "TASK_ERROR"
	TaskDropped  TaskState = "TASK_DROPPED"
	TaskGone     TaskState = "TASK_GONE"
)

// States of a task that the master has lost sight of. It may still be running.
const (
	TaskLost           TaskState = "TASK_LOST"
	TaskUnreachable    TaskState = "TASK_UNREACHABLE"
	TaskGoneByOperator TaskState = "TASK_GONE_BY_OPERATOR"
	TaskUnknown        TaskState = "TASK_UNKNOWN"
)

// TaskRef names a task. AgentID may be empty, but answers are more exact with it.
type TaskRef struct{ TaskID, AgentID string }

// Task is a command and the resources for it. Without a Share it takes
// everything in its offers, except persistent volumes and revocable or provided
// resources, and HPCPOOL_GIVEN_* variables tell its command how much that is.
type Task struct {
	ID, Name  string
	Command   Command
	Share     Resources     // how much to take, reserved amounts first
	LeaveCPUs float64       // CPUs to leave untaken, if there is no Share
	KillGrace time.Duration // from SIGTERM to SIGKILL; zero means the agent's default
}

// Command is a program to run, with no shell in between.
type Command struct {
	Args    []string // the program, then its arguments
	Env     []EnvVar
	URIs    []URI
	User    string // empty means the framework's user
	Image   string // a Docker image for the Mesos containerizer, or empty
	Volumes []Volume
}

// EnvVar is an environment variable. Other users of the cluster can read it.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// URI is a file that is fetched into the task's working directory before it starts.
type URI struct {
	Value      string
	OutputFile string // empty means the last part of Value, query included
	Executable bool   // make the file executable
	Extract    bool   // unpack it if it is an archive
	SHA256     string // in lower-case hex, or empty; it needs an OutputFile
}

// Volume mounts a path of the agent in the task's container.
type Volume struct {
	HostPath, ContainerPath string
	ReadOnly                bool
}

type wireTask struct {
	Name       string            `json:"name"`
	TaskID     wireID            `json:"task_id"`
	AgentID    wireID            `json:"agent_id"`
	Resources  []json.RawMessage `json:"resources"`
	Command    wireCommand       `json:"command"`
	Container  *wireContainer    `json:"container,omitempty"`
	KillPolicy struct {
		GracePeriod wireNanoseconds `json:"grace_period"`
	} `json:"kill_policy,omitzero"`
}

type wireCommand struct {
	Shell       bool      `json:"shell"`
	Value       string    `json:"value"`
	Arguments   []string  `json:"arguments"`
	User        string    `json:"user,omitempty"`
	URIs        []wireURI `json:"uris,omitempty"`
	Environment struct {
		Variables []EnvVar `json:"variables"`
	} `json:"environment,omitzero"`
}

type wireURI struct {
	Value      string `json:"value"`
	OutputFile string `json:"output_file,omitempty"`
	Executable bool   `json:"executable"`
	Extract    bool   `json:"extract"` // Mesos takes an absent one as true.
}

type wireContainer struct {
	Type    string       `json:"type"`
	Volumes []wireVolume `json:"volumes,omitempty"`
	Mesos   struct {
		Image struct {
			Type   string `json:"type"`
			Docker struct {
				Name string `json:"name"`
			} `json:"docker"`
		} `json:"image"`
	} `json:"mesos,omitzero"`
}

type wireVolume struct {
	Mode          string `json:"mode"`
	ContainerPath string `json:"container_path"`
	HostPath      string `json:"host_path,omitempty"`
}

// describeLaunch turns tasks into what the master expects. The result shares no
// memory that the caller could change while it waits in the queue.
func describeLaunch(offers []Offer, tasks []Task) ([]wireTask, error) {
	if len(tasks) == 0 {
		return nil, errors.New("a launch needs a task")
	}
	entries, err := pooledEntries(offers)
	if err != nil {
		return nil, fmt.Errorf("task %q cannot be launched: %w", tasks[0].ID, err)
	}
	described := make([]wireTask, len(tasks))
	for i, task := range tasks {
		if task.Share == (Resources{}) && len(tasks) > 1 {
			return nil, fmt.Errorf("task %q has no share, so it takes its offers whole and must be launched alone", task.ID)
		}
		task.Command = task.Command.verifying(offers[0])
		if described[i], err = task.describe(offers[0].AgentID, entries); err != nil {
			return nil, fmt.Errorf("task %q cannot be launched: %w", task.ID, err)
		}
	}
	return described, nil
}

// describe takes a share out of entries, which leaves the rest for the next task.
func (t Task) describe(agentID string, entries []resource) (wireTask, error) {
	if len(t.Command.Args) == 0 || t.Command.Args[0] == "" {
		return wireTask{}, errors.New("its command names no program")
	}
	var resources []json.RawMessage
	var err error
	if t.Share == (Resources{}) {
		resources, err = takeAll(entries, t.LeaveCPUs)
		t.Command.Env = slices.Concat(t.Command.Env, givenVariables(sum(entries)))
	} else {
		resources, err = takeShare(entries, t.Share)
	}
	if err != nil {
		return wireTask{}, err
	}
	described := wireTask{
		Name: t.Name, TaskID: wireID{t.ID}, AgentID: wireID{agentID},
		Resources: resources, Command: t.Command.describe(), Container: t.Command.container(),
	}
	// It goes here because agents ignore a grace period given in the KILL call.
	described.KillPolicy.GracePeriod.Nanoseconds = int64(max(t.KillGrace, 0))
	return described, nil
}

// givenVariables let a command see that its machine is larger than its offers,
// which a master that hides other roles' reservations does not show. They are whole numbers.
func givenVariables(offered Resources) []EnvVar {
	// Old Windows agents cannot give their last tenth of a CPU.
	const cpuSlack = 0.1
	whole := func(amount float64) string { return strconv.FormatFloat(math.Floor(roundAmount(amount)), 'f', 0, 64) }
	return []EnvVar{
		{"HPCPOOL_GIVEN_CPUS", whole(offered.CPUs + cpuSlack)},
		{"HPCPOOL_GIVEN_MEMORY_MB", whole(offered.MemoryMB)},
		{"HPCPOOL_GIVEN_GPUS", whole(offered.GPUs)},
	}
}

func (c Command) describe() wireCommand {
	// Linux agents run Value and Windows agents run Arguments[0].
	described := wireCommand{
		Value: c.Args[0], Arguments: slices.Clone(c.Args), User: c.User,
		URIs: convert(c.URIs, URI.describe),
	}
	described.Environment.Variables = append([]EnvVar(nil), c.Env...)
	return described
}

func (u URI) describe() wireURI {
	return wireURI{Value: u.Value, OutputFile: u.OutputFile, Executable: u.Executable, Extract: u.Extract && u.SHA256 == ""}
}

func (c Command) container() *wireContainer {
	if c.Image == "" && len(c.Volumes) == 0 {
		return nil
	}
	container := &wireContainer{Type: "MESOS", Volumes: convert(c.Volumes, Volume.describe)}
	if c.Image != "" {
		container.Mesos.Image.Type = "DOCKER"
		container.Mesos.Image.Docker.Name = c.Image
	}
	return container
}

func (v Volume) describe() wireVolume {
	mode := "RW"
	if v.ReadOnly {
		mode = "RO"
	}
	return wireVolume{Mode: mode, ContainerPath: v.ContainerPath, HostPath: v.HostPath}
}
