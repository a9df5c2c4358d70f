package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/output"
)

const (
	// logWait is how long a failed pod is kept for its log, if that is not read sooner.
	logWait = 10 * time.Second
	// The API cuts a log's end only by lines. Runtimes split those at 16 KiB, so these fit.
	logLines, longestLog = "100", 2 << 20
)

// readOutput lets no kill wait. A running pod's log is asked for first, and lasts until its kubelet has cleared the pod away.
func (s *session) readOutput(tasks []grow.Task) {
	for _, which := range tasks {
		t := s.tasks[which.ID]
		if t == nil || t.pod == nil {
			s.report(grow.TaskOutput{Task: which, Err: fmt.Errorf("its pod on %s is gone", which.MachineID)})
			continue
		}
		letGo := func() {
			if s.tasks[t.ID] == t {
				t.keepUntil, s.unsettled[t.ID] = time.Time{}, t
			}
		}
		main := mainStatus(t.pod)
		if exit := main.State.Terminated; exit != nil && exit.Message != "" {
			// The kubelet has sent the log's end with the status, which costs no call and needs no right.
			s.report(grow.TaskOutput{Task: which, Text: exit.Message})
			letGo()
			continue
		}
		pod, secrets := t.pod.Name, s.secretsOf(t)
		s.outputs.Answer(which, func(ctx context.Context) (string, error) {
			defer s.post(letGo)
			log, err := s.readLog(ctx, pod, main.Name)
			if apierrors.IsForbidden(err) {
				err = fmt.Errorf("%w; grant get on pods/log", err)
			}
			if err != nil {
				return "", fmt.Errorf("the log of pod %s/%s on %s: %w", s.namespace, pod, which.MachineID, cmp.Or(context.Cause(ctx), err))
			}
			return output.Ending("", secrets.Hide(output.Last(log, output.Window))), nil
		})
	}
}

func (c *client) readLog(ctx context.Context, pod, container string) (string, error) {
	stream, err := c.pods(http.MethodGet).Name(pod).SubResource("log").Param("container", container).Param("tailLines", logLines).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	log, err := io.ReadAll(io.LimitReader(stream, longestLog))
	if len(log) == longestLog {
		return "", errors.New("its last lines are too long to read")
	}
	return string(log), err
}

// cleanExitMessage makes the end of the log that came with a pod's status fit to be shown.
func (s *session) cleanExitMessage(t *task) {
	if exit := mainExit(t.pod); exit != nil && exit.Message != "" {
		// The kubelet cuts at this length too.
		exit.Message = output.Ending("", s.secretsOf(t).Hide(output.Last(exit.Message, grow.LongestOutput)))
	}
}

// secretsOf knows what the pod's template spells out, and nothing of the Secrets that it names.
func (s *session) secretsOf(t *task) (secrets output.Secrets) {
	if (*s.templates)[t.pool()] == nil {
		return nil
	}
	spec, expanded := (*s.templates)[t.pool()].Spec, strings.NewReplacer("$$", "$").Replace
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		args := slices.Concat(c.Command, c.Args)
		for i := range args {
			args[i] = expanded(args[i])
		}
		secrets.AddArguments(args...)
		for _, variable := range c.Env {
			secrets.AddVariable(variable.Name, expanded(variable.Value))
		}
	}
	return secrets
}
