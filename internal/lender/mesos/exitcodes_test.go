package mesos

import (
	"testing"

	"github.com/hpcpool/hpcpool/framework"
)

func TestAScriptsExitCodeIsPutInWords(t *testing.T) {
	for message, want := range map[string]string{
		"Command exited with status 13":  "TASK_FAILED: Command exited with status 13, which from our scripts means an unsuitable certificate",
		"Command exited with status 137": "TASK_FAILED: Command exited with status 137",
		"":                               "TASK_FAILED",
	} {
		if got := describeUpdate(framework.Update{State: framework.TaskFailed, Message: message}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
