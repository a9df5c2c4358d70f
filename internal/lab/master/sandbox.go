package master

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// ErrCutOff is for a file on an agent that cannot be reached.
var ErrCutOff = errors.New("the agent is cut off")

// OpenPlayed opens stdout or stderr of a task whose command Hosts has played. It takes the world's lock.
func (m *Master) OpenPlayed(frameworkID, taskID, name string) (file io.ReadSeekCloser, err error) {
	err = fs.ErrNotExist
	m.world.View(func() {
		for _, t := range slices.Backward(m.tasks) {
			switch {
			case t.ID != taskID || t.FrameworkID != frameworkID:
				continue
			case t.agent.cutOff:
				err = ErrCutOff
			case name == "stdout":
				file, err = playedFile{strings.NewReader("")}, nil
			case name == "stderr":
				file, err = playedFile{strings.NewReader(t.stderr())}, nil
			}
			return
		}
	})
	return file, err
}

type playedFile struct{ *strings.Reader }

func (playedFile) Close() error { return nil }

// stderr has the executor's own lines around the command's, as on a real agent.
func (t *task) stderr() string {
	logged := t.Launched.Format("I0102 15:04:05.000000") + "  1000 executor.cpp:"
	text := logged + "722] Starting task " + t.ID + "\n" + t.output
	if !t.Live() {
		text += logged + "843] Shutting down\n"
	}
	return text
}
