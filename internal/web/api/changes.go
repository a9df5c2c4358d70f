package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

// mostYearsAhead keeps out dates that the state and JSON cannot hold.
const mostYearsAhead = 10

// steering is what a change has to work with, on the controller's loop.
type steering struct {
	core *grow.Core
	// status has no nodes.
	status grow.Status
	now    time.Time
}

// about adds the node that may have the name.
func (s steering) about(name string) explain.View {
	view := explain.View{Status: s.status, NodeNames: s.core.NodeNames}
	view.Nodes = s.core.NodeStatuses(grow.Selection{Name: name})
	return view
}

// handleChange routes a change to the function that makes it.
func handleChange[Request Change](s *Server, apply func(steering, Request) (Outcome, error)) {
	s.handle(http.MethodPost, (*new(Request)).path(), endpoint(func(r *http.Request) (*body, error) {
		var request Request
		if err := decode(r, &request); err != nil {
			return nil, err
		}
		return s.answerChange(r, func(on steering) (Outcome, error) { return apply(on, request) })
	}))
}

const unsavedWarning = " The state cannot be saved now, so a restart would undo this."

func (s *Server) answerChange(r *http.Request, apply func(steering) (Outcome, error)) (*body, error) {
	outcome, saved, err := steer(s, r, apply)
	if !saved {
		outcome.Message += unsavedWarning
	}
	return encode(outcome), err
}

// steer makes a change on the controller's loop, and waits until it is saved or cannot be.
func steer[Reply any](s *Server, r *http.Request, apply func(steering) (Reply, error)) (_ Reply, saved bool, err error) {
	// A change that was sent whole is made, even if its sender hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), answerLimit)
	defer cancel()
	var reply, none Reply
	status, err := s.options.Controller.Describe(ctx, grow.Selection{})
	if err == nil && status.Standby {
		// Its state is not the one that is acted on.
		err = controller.ErrNotActive
	}
	if err != nil {
		return none, false, err
	}
	defer s.cache.forget()
	err = s.options.Controller.Do(ctx, func(core *grow.Core, now time.Time) (err error) {
		on := steering{core, status, now}
		// It is logged on the loop, which may make the change after the wait for it has ended.
		if reply, err = apply(on); err == nil {
			audit(s, r, on, reply)
		}
		return err
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return none, false, refuse(NoAnswer, "the control loop did not answer within %s, and may still make the change: check the status", answerLimit)
	case err != nil:
		return none, false, err
	}
	return reply, s.options.Controller.AwaitSave(ctx) == nil, nil
}

// decode is strict, since a misspelt or misplaced "pool" would otherwise mean all pools.
func decode[Request any](r *http.Request, request *Request) error {
	if r.URL.RawQuery != "" {
		return refuse(BadRequest, "a change takes its arguments as a JSON body, and none in the URL")
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(request)
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the first value")
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(TooLarge, "the request is larger than %d bytes", longestRequest)
	}
	if !errors.Is(err, io.EOF) {
		return refuse(BadRequest, "the body is not the JSON object that this path takes: %v", err)
	}
	return nil
}

func (s steering) drain(request DrainRequest) (Outcome, error) {
	if request.Node == "" {
		return Outcome{}, refuse(BadRequest, "name the node to drain")
	}
	n, err := s.about(request.Node).FindHeld(request.Node)
	if err != nil {
		return Outcome{}, err
	}
	message := n.Name + " takes no new jobs, and is returned once it has none."
	if request.Force {
		message = n.Name + " is being returned now. Any job on it is ended."
	}
	return Outcome{Changed: []string{n.Name}, Message: message}, s.core.DrainNode(n.Name, request.Force, s.now)
}

func (s steering) pause(request PauseRequest) (Outcome, error) {
	end, now := "resumed", time.Now()
	if !request.Until.IsZero() {
		if !request.Until.After(now) {
			return Outcome{}, refuse(BadRequest, "the end of the pause, %s, has passed by the controller's clock", request.Until.Format(time.RFC3339))
		}
		if request.Until.After(now.AddDate(mostYearsAhead, 0, 0)) {
			return Outcome{}, refuse(BadRequest, "the end of the pause is more than %d years away: give no end, to pause until it is resumed", mostYearsAhead)
		}
		end = fmt.Sprintf("%s (for %s)", explain.Clock(request.Until, now), units.Span(request.Until.Sub(now)))
	}
	pause, format := s.core.Pause, "Paused %s until %s. Setups and drains that are under way go on."
	if request.OnlyBorrowing {
		pause, format = s.core.PauseBorrowing, "Paused the borrowing of %s until %s. Nodes go back as usual."
	}
	changed, err := s.eachPool(request.Pool, func(p grow.PoolStatus) (bool, error) { return true, pause(p.Name, request.Until, s.now) })
	message := fmt.Sprintf(format, strings.Join(changed, ", "), end)
	return Outcome{Changed: changed, Message: message}, err
}

func (s steering) resume(request ResumeRequest) (Outcome, error) {
	changed, err := s.eachPool(request.Pool, func(p grow.PoolStatus) (bool, error) {
		return p.Paused, s.core.Unpause(p.Name, s.now)
	})
	message := "No pool was paused."
	if len(changed) > 0 {
		message = "Resumed " + strings.Join(changed, ", ") + "."
	} else if request.Pool != "" {
		message = "Pool " + request.Pool + " was not paused."
	}
	return Outcome{Changed: changed, Message: message}, err
}

func (s steering) recycle(request RecycleRequest) (Outcome, error) {
	changed, err := s.eachPool(request.Pool, func(p grow.PoolStatus) (bool, error) {
		switch {
		case request.Cancel:
			return !p.RecycleBefore.IsZero(), s.core.CancelRecycle(p.Name, s.now)
		case p.Held.Nodes == 0:
			return false, nil
		}
		return true, s.core.Recycle(p.Name, s.now)
	})
	message := "The nodes of " + strings.Join(changed, ", ") + " are being replaced, a few at a time. Each is drained first."
	switch {
	case request.Cancel && len(changed) == 0:
		message = "No recycle was under way."
	case request.Cancel:
		message = "No more nodes of " + strings.Join(changed, ", ") + " are replaced. Drains that are under way go on."
	case len(changed) == 0:
		message = "There is no node to replace."
	}
	return Outcome{Changed: changed, Message: message}, err
}

func (s steering) poolsMeantBy(name string) ([]string, error) {
	return s.eachPool(name, func(grow.PoolStatus) (bool, error) { return true, nil })
}

// eachPool acts on the pool of a name, or on all that are configured, and names those that changed.
func (s steering) eachPool(name string, act func(grow.PoolStatus) (changed bool, err error)) ([]string, error) {
	pools := slices.DeleteFunc(slices.Clone(s.status.Pools), func(p grow.PoolStatus) bool { return p.Removed })
	if name != "" {
		p, err := explain.FindPool(s.status, name)
		if err != nil {
			return nil, err
		}
		if p.Removed {
			return nil, refuse(UnknownName, "pool %s is no longer configured, and is giving back its nodes", p.Name)
		}
		pools = []grow.PoolStatus{p}
	}
	names := []string{}
	for _, p := range pools {
		if changed, err := act(p); err != nil {
			return nil, err
		} else if changed {
			names = append(names, p.Name)
		}
	}
	return names, nil
}

func (s steering) quarantine(request QuarantineRequest) (Outcome, error) {
	if request.Host == "" || request.Until.IsZero() {
		return Outcome{}, refuse(BadRequest, "name the host, and give the end of its quarantine as until")
	}
	if err := checkSpan("", time.Time{}, request.Until, s.now); err != nil {
		return Outcome{}, err
	}
	host, held := strings.TrimSuffix(request.Host, "."), "It is not borrowed now; check the name if you expected otherwise."
	if n, err := s.about(host).FindHeld(host); err == nil {
		host, held = n.Host, "Its node takes no new jobs, and is returned once it has none."
	}
	message := fmt.Sprintf("%s is not borrowed again until %s. %s", host, explain.Clock(request.Until, s.now.Local()), held)
	return Outcome{Changed: []string{host}, Message: message}, s.core.Quarantine(host, request.Until, s.now)
}

func (s steering) unquarantine(request UnquarantineRequest) (outcome Outcome, err error) {
	hosts := s.status.Hosts
	switch {
	case request.All == (request.Host != ""):
		return outcome, refuse(BadRequest, "name the host to take out of quarantine, or ask for all")
	case !request.All:
		hosts, err = explain.FindFailed(s.about(request.Host).Status, request.Host)
	}
	names := each(hosts, func(host grow.HostRecord) string { return host.Host })
	for _, name := range names {
		// A short name takes the full names that it fits with it.
		if lifted := s.core.Unquarantine(name, s.now); !errors.Is(lifted, grow.ErrNotFound) {
			err = errors.Join(err, lifted)
		}
	}
	if len(names) == 0 {
		return Outcome{Changed: names, Message: "No host was quarantined."}, err
	}
	return Outcome{Changed: names, Message: units.Some(names) + " can be borrowed again."}, err
}

// reload needs no status, since a standby takes new settings too.
func (s *Server) reload(r *http.Request) (*body, error) {
	if err := decode(r, &ReloadRequest{}); err != nil {
		return nil, err
	}
	defer s.cache.forget()
	if err := s.options.Controller.Reload(); err != nil {
		return nil, refuse(ReloadRefused, "the new configuration is refused, and the old one stays:\n%v", err)
	}
	s.options.Record(accepted(r, time.Now()))
	return encode(Outcome{Changed: []string{}, Message: "The new configuration is in force."}), nil
}
