package api

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/controller"
)

const (
	// shelfLife bounds how often readers, however many, disturb the control loop.
	shelfLife = 500 * time.Millisecond
	// answerLimit is how long the loop may take before it counts as stuck.
	answerLimit = 5 * time.Second
)

// snapshot is one answer of the loop, shared by all who ask within its shelf life.
type snapshot struct {
	// err is controller.ErrNotActive for a standby.
	err    error
	raw    grow.Status
	status func() Status
	// whole is the reply with every node, which is too costly to encode for each reader.
	whole func() *body
}

func (s *snapshot) stuck() bool { return s.err != nil && !errors.Is(s.err, controller.ErrNotActive) }

type cache struct {
	mu      sync.Mutex
	last    *snapshot
	takenAt time.Time
}

func (s *Server) snapshot() *snapshot {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if s.cache.last == nil || time.Since(s.cache.takenAt) >= shelfLife {
		s.cache.last = s.takeSnapshot()
		s.cache.takenAt = time.Now()
	}
	return s.cache.last
}

// forgetSnapshot lets whoever made a change see it.
func (s *Server) forgetSnapshot() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.last = nil
}

func (s *Server) takeSnapshot() *snapshot {
	// Not a request's context: a reader who hangs up must not spoil the answer for the others.
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	taken := &snapshot{}
	if taken.raw, taken.err = s.options.Controller.Status(ctx); taken.err != nil {
		taken.raw = grow.Status{Time: time.Now(), MaxTotalNodes: grow.Unlimited}
	}
	taken.status = sync.OnceValue(func() Status {
		status := StatusOf(taken.raw)
		status.Version, status.Lender, status.DryRun = s.options.Version, s.options.Lender, s.options.DryRun
		if taken.err != nil {
			status.Role, status.StateSaved, status.Head = Standby, false, Head{}
		}
		status.Waiting, _ = errors.AsType[*controller.StandbyError](taken.err)
		return status
	})
	taken.whole = sync.OnceValue(func() *body { return encode(taken.status()) })
	return taken
}

// Status is the controller's, at most half a second old. It must not be changed.
func (s *Server) Status() (grow.Status, error) {
	taken := s.snapshot()
	return taken.raw, taken.err
}
