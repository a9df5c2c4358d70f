package batch

import (
	"fmt"

	"github.com/hpcpool/hpcpool/framework"
)

// maxFalseStarts is how often in a row a rank may fail to start before that counts as a failure.
const maxFalseStarts = 5

// ending is what became of an attempt.
type ending int

const (
	finished   ending = iota
	failed            // its command did, or someone killed it
	lost              // Mesos does not know what became of it
	notStarted        // on its machine
	unplaced          // its launch never reached a machine
)

func endingOf(update framework.Update) (how ending, ended bool) {
	switch update.State {
	case framework.TaskFinished:
		return finished, true
	case framework.TaskFailed, framework.TaskKilled, framework.TaskError:
		return failed, true
	case framework.TaskDropped:
		if update.Reason == "REASON_INVALID_OFFERS" {
			return unplaced, true
		}
		return notStarted, true
	case framework.TaskLost, framework.TaskGone, framework.TaskGoneByOperator, framework.TaskUnreachable, framework.TaskUnknown:
		return lost, true
	default:
		return 0, false
	}
}

// tries counts what has gone wrong for a rank, or for an MPI job.
type tries struct{ failures, falseStarts int }

// again reports whether an ending leaves another try, and says so in words.
func (t *tries) again(how ending, retries int) (words string, again bool) {
	if how == notStarted {
		t.falseStarts++
	}
	if how == unplaced || how == notStarted && t.falseStarts < maxFalseStarts {
		return "; placing it again", true
	}
	t.falseStarts = 0
	if t.failures++; t.failures > retries {
		return "", false
	}
	return fmt.Sprintf("; retry %d of %d", t.failures, retries), true
}
