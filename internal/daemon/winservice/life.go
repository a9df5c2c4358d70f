package winservice

import (
	"context"
	"fmt"
)

// Program is what a service runs.
type Program struct {
	// Prepare loads the settings. The run that it returns lasts until its context ends.
	Prepare func() (run func(context.Context) error, err error)
	// Judge gives an error's exit code, and says whether starting again could help.
	Judge func(error) (code int, retry bool)
}

// manager is the system's service manager and event log, as a service sees them.
type manager interface {
	running()
	stopping()
	inform(message string)
	complain(message string)
}

// ending is how a service's life ended.
type ending struct {
	code    int
	restart bool
}

// live runs the program until it fails, or until ctx ends, which is a request to stop.
func (p Program) live(ctx context.Context, m manager) ending {
	run, err := p.Prepare()
	if err == nil {
		m.running()
		m.inform("Started.")
		ended := make(chan error, 1)
		go func() { ended <- run(ctx) }()
		select {
		case err = <-ended:
		case <-ctx.Done():
			m.stopping()
			err = <-ended
		}
	}
	if err == nil {
		m.inform("Stopped. Borrowed nodes and their jobs keep running.")
		return ending{}
	}
	code, retry := p.Judge(err)
	end := ending{code: code, restart: retry && ctx.Err() == nil}
	next := "It stays stopped until someone starts it, or the machine restarts."
	if end.restart {
		next = "Windows will start it again."
	}
	m.complain(fmt.Sprintf("%v\nThe exit code is %d. %s Borrowed nodes and their jobs keep running.", err, code, next))
	return end
}
