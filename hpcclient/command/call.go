package command

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// outputLimit is for each of the two streams. It has room for 100,000 nodes.
	outputLimit = 16 * units.MB
	// pipeGrace lets a child such as tee pass on the last of the output.
	pipeGrace = 500 * time.Millisecond
	// ownPrefix starts the variables that hold hpcpool's settings, and so its secrets.
	ownPrefix = "HPCPOOL_"
)

var errLate = errors.New("the time limit has passed")

type request struct {
	Hosts []string `json:"hosts,omitempty"`
	Names []string `json:"names,omitempty"`
}

// call returns the standard output of a run that succeeded. Whatever that started has ended by then.
func (c *Client) call(ctx context.Context, v verb, asked request) ([]byte, error) {
	// Spaced as in the manual, and on one whole line, for a script that has only read and sed.
	input, err := json.Marshal(asked, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	if err != nil {
		return nil, c.fault(v, "cannot be given its input: %w", err)
	}
	limited, stop := context.WithTimeoutCause(ctx, c.timeout, errLate)
	defer stop()
	stdout, stderr := &capture{full: stop}, &capture{full: stop}
	program := exec.CommandContext(limited, c.path, string(v))
	program.Stdin, program.Stdout, program.Stderr = bytes.NewReader(append(input, '\n')), stdout, stderr
	program.Env, program.WaitDelay = environment(), pipeGrace

	littered, err := runContained(program)
	if errors.Is(err, exec.ErrWaitDelay) {
		littered, err = true, nil
	}
	said := reasonIn(stderr.kept)
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case stdout.overflowed:
		return nil, c.fault(v, "was killed for writing more than %s to standard output%s", units.FormatSize(outputLimit), said)
	case stderr.overflowed:
		return nil, c.fault(v, "was killed for writing more than %s to standard error%s", units.FormatSize(outputLimit), said)
	case err == nil:
		if littered {
			c.littered.CompareAndSwap(nil, &v)
		}
		return stdout.kept, nil
	case errors.Is(context.Cause(limited), errLate):
		return nil, c.fault(v, "was killed for not ending within %s%s", units.FormatDuration(c.timeout), said)
	case ctx.Err() != nil:
		return nil, c.fault(v, "was stopped (%w)%s", ctx.Err(), said)
	case exited:
		return nil, c.fault(v, "failed (%w)%s", exit, said)
	case errors.Is(err, syscall.ENOEXEC), errors.Is(err, fs.ErrNotExist):
		return nil, c.fault(v, "cannot be run (%w): check that it is there, and that a script's first line is #! and an installed interpreter", err)
	}
	return nil, c.fault(v, "cannot be run: %w", err)
}

func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(strings.ToUpper(variable), ownPrefix) })
}

// capture keeps a stream up to the limit, and calls full beyond it.
type capture struct {
	full       func()
	kept       []byte
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if c.overflowed = c.overflowed || int64(len(c.kept)+len(data)) > outputLimit; c.overflowed {
		c.full()
	} else {
		c.kept = append(c.kept, data...)
	}
	return len(data), nil
}
