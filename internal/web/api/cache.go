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
	// shelfLife bounds how often readers, however many, disturb the control loop with one question.
	shelfLife = 500 * time.Millisecond
	// answerLimit is how long the loop may take before it counts as stuck.
	answerLimit = 5 * time.Second
)

// question is for the description with some nodes, or only for the overview.
type question struct {
	nodes        grow.Selection
	onlyOverview bool
}

// snapshot is one answer of the loop, shared by all who ask within its shelf life.
type snapshot struct {
	once sync.Once
	// err is controller.ErrNotActive for a standby.
	err error
	raw grow.Status
	// reply may have every node, and so be too costly to encode for each reader.
	reply func() *body
}

func (s *snapshot) stuck() bool { return s.err != nil && !errors.Is(s.err, controller.ErrNotActive) }

type cache struct {
	mu    sync.Mutex
	fresh map[question]*snapshot
	// turn is held for a description, so that the loop's rounds never wait behind a queue of them.
	turn chan struct{}
}

func newCache() *cache { return &cache{fresh: map[question]*snapshot{}, turn: make(chan struct{}, 1)} }

func (c *cache) entry(asked question) *snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fresh[asked] == nil {
		c.fresh[asked] = &snapshot{}
	}
	return c.fresh[asked]
}

func (c *cache) expire(asked question, old *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fresh[asked] == old {
		delete(c.fresh, asked)
	}
}

// forget lets whoever made a change see it.
func (c *cache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.fresh)
}

func (s *Server) snapshot(asked question) *snapshot {
	taken := s.cache.entry(asked)
	taken.once.Do(func() {
		defer time.AfterFunc(shelfLife, func() { s.cache.expire(asked, taken) })
		if taken.raw, taken.err = s.askLoop(asked); taken.err != nil {
			taken.raw = grow.Status{Time: time.Now(), MaxTotalNodes: grow.Unlimited}
		}
		taken.reply = sync.OnceValue(func() *body {
			status := s.statusIn(taken)
			if asked.nodes == (grow.Selection{}) {
				status.Nodes = nil
			}
			return encode(status)
		})
	})
	return taken
}

func (s *Server) askLoop(asked question) (grow.Status, error) {
	// Not a request's context: a reader who hangs up must not spoil the answer for the others.
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	if asked.onlyOverview {
		return s.options.Controller.Overview(ctx)
	}
	select {
	case s.cache.turn <- struct{}{}:
		defer func() { <-s.cache.turn }()
		return s.options.Controller.Describe(ctx, asked.nodes)
	case <-ctx.Done():
		return grow.Status{}, ctx.Err()
	}
}

func (s *Server) statusIn(taken *snapshot) Status {
	status := StatusOf(taken.raw)
	status.Version, status.Lender, status.DryRun = s.options.Version, s.options.Lender, s.options.DryRun
	if taken.err != nil {
		status.Role, status.StateSaved, status.Head = Standby, false, Head{}
	}
	status.Waiting, _ = errors.AsType[*controller.StandbyError](taken.err)
	return status
}

// Status is the controller's without its nodes, at most half a second old. It must not be changed.
func (s *Server) Status() (grow.Status, error) {
	taken := s.snapshot(question{})
	return taken.raw, taken.err
}
