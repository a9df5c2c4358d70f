package winservice

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Supported says whether this system has Windows services.
const Supported = true

// Event ids, for those who filter the Application log.
const (
	lifeEvent  = 1
	fatalEvent = 2
)

// longestEvent is below the 31,839 characters that an event can hold.
const longestEvent = 30_000

// Run is the body of an installed service, and returns when it has stopped.
func Run(ctx context.Context, name string, program Program) error {
	h := &handler{ctx: ctx, program: program}
	// An event log that is out of order is no reason to leave jobs waiting.
	if events, err := eventlog.Open(name); err == nil {
		defer events.Close()
		h.events = events
	}
	err := svc.Run(name, h)
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return fmt.Errorf("only Windows starts this command: use 'Start-Service %s', or 'hpcpool run' for a console", name)
	}
	return err
}

type handler struct {
	ctx     context.Context
	program Program
	events  *eventlog.Log
	status  chan<- svc.Status
}

func (h *handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	h.status = status
	status <- svc.Status{State: svc.StartPending, WaitHint: uint32(patience.Milliseconds())}
	ctx, stop := context.WithCancel(h.ctx)
	defer stop()
	ended := make(chan ending, 1)
	go func() { ended <- h.program.live(ctx, h) }()
	for {
		select {
		case request := <-requests:
			// Windows answers an Interrogate with the last status by itself.
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				stop()
			}
		case end := <-ended:
			if end.restart {
				// Windows restarts a service that ends without reporting that it has
				// stopped. The other way to ask for that would restart every exit code.
				os.Exit(end.code) //nolint:gocritic // The program has ended, so there is nothing left to stop.
			}
			return end.code != 0, uint32(end.code)
		}
	}
}

func (h *handler) running() {
	h.status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
}

func (h *handler) stopping() {
	h.status <- svc.Status{State: svc.StopPending, WaitHint: uint32(patience.Milliseconds())}
}

func (h *handler) inform(message string) {
	if h.events != nil {
		_ = h.events.Info(lifeEvent, message) // There is nobody else to tell.
	}
}

func (h *handler) complain(message string) {
	if h.events != nil {
		text := plain.Lines(message)
		_ = h.events.Error(fatalEvent, strings.ReplaceAll(text[:min(len(text), longestEvent)], "\n", "\r\n"))
	}
}
