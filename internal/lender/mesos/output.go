package mesos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/output"
)

func (r *run) readOutput(tasks []grow.Task) {
	for _, task := range tasks {
		sandbox := framework.Sandbox{FrameworkID: r.negotiator.frameworkID, TaskID: task.ID}
		findAgent := r.addresses.finder(r.ctx, r.Scheduler, task.MachineID)
		r.outputs.Answer(task, func(ctx context.Context) (text string, err error) {
			agent, err := findAgent()
			if err == nil {
				sandbox.AgentURL, sandbox.Host = agent.url, agent.host
				text, err = r.lender.readSandbox(ctx, sandbox)
			}
			if err != nil {
				return "", fmt.Errorf("%w; on %s, look in WORK_DIR/slaves/%s%s", err, cmp.Or(agent.host, "the agent"), task.MachineID, sandbox.Path())
			}
			return text, nil
		})
	}
}

func (l *live) readSandbox(ctx context.Context, sandbox framework.Sandbox) (string, error) {
	reader, secrets := l.scheduler.SandboxReader(), l.secrets()
	defer reader.Close()
	var streams [2]string
	for i, name := range []string{"stdout", "stderr"} {
		data, err := reader.ReadEnd(ctx, sandbox, name, output.Window)
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("%w, and agents are sent no login", err)
		} else if err != nil {
			return "", err
		}
		streams[i] = secrets.Hide(withoutChatter(output.Last(string(data), output.Window)))
	}
	return output.Ending(streams[0], streams[1]), nil
}

func (l *live) secrets() output.Secrets {
	l.mu.Lock()
	defer l.mu.Unlock()
	secrets := output.Secrets{l.config.Secret}
	for _, setup := range l.setups {
		secrets.AddArguments(setup.Command.Args...)
		for _, variable := range setup.Command.Env {
			secrets.AddVariable(variable.Name, variable.Value)
		}
		for _, file := range setup.Command.URIs {
			secrets.AddArguments(file.Value)
		}
	}
	return secrets
}

// chatter is an entry that Mesos's fetcher or executor logs into a task's stderr, with its
// drawing of a process tree. It may follow a line that the task has not finished.
var chatter = regexp.MustCompile(`[IW]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ (?:exec|executor|fetcher|process|logging)\.cpp:\d+\] ` +
	`(?:.*process trees:\s*\n(?s:.*?)\n *\]|.*)\n?`)

// abandonedLaunch follows the cause of a launch that failed before the command ran.
const abandonedLaunch = "Failed to synchronize with agent (it's probably exited)\n"

// withoutChatter leaves the setup's own last words last.
func withoutChatter(text string) string {
	if cause, found := strings.CutSuffix(text, abandonedLaunch); found && cause != "" {
		text = cause
	}
	return chatter.ReplaceAllStringFunc(text, func(entry string) string {
		if strings.Contains(entry, "Failed") {
			return entry
		}
		return ""
	})
}
