package grow_test

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func (s *simStage) setSite(c command) {
	if c.has("knows-ends") {
		s.KnowEnds()
		return
	}
	s.Config.MaxTotalNodes = new(0)
	c.scan(keys{"max-total-nodes": s.Config.MaxTotalNodes})
	s.configure(s.Config.Pools)
}

func (s *simStage) setWindow(c command) {
	var w sim.Window
	var wait, length time.Duration
	c.scan(keys{"in": &wait, "for": &length, "notice": &w.Notice, "max-nodes": &w.MaxNodes})
	w.From, w.Until = s.Now.Add(wait), s.Now.Add(wait+length)
	pools := slices.Clone(s.Config.Pools)
	pools[slices.IndexFunc(pools, isNamed(c.word(0)))].Schedule = w
	s.configure(pools)
}

// endAfter is zero for no length.
func endAfter(start time.Time, length time.Duration) time.Time {
	if length == 0 {
		return time.Time{}
	}
	return start.Add(length)
}

func (s *simStage) lease(c command) {
	lease := grow.Lease{Name: c.word(0), Pool: "default"}
	var wait, length time.Duration
	c.scan(keys{"pool": &lease.Pool, "nodes": &lease.Nodes, "group": &lease.Group, "in": &wait, "for": &length})
	lease.From, lease.Until = endAfter(s.Now, wait), endAfter(s.Now.Add(wait), length)
	if err := s.Lease(lease); err != nil {
		s.tell("refused", err.Error())
	}
}

func (s *simStage) reclaim(c command) {
	request := grow.Reclaim{Named: c.words}
	var wait, length time.Duration
	c.scan(keys{"pool": &request.Pool, "nodes": &request.Nodes, "in": &wait, "for": &length, "force": &request.Force})
	request.By, request.Until = s.Now.Add(wait), endAfter(s.Now.Add(wait), length)
	status, err := s.Reclaim(request)
	c.check(err)
	plan := string(status.Outlook) + ":"
	for _, n := range status.Chosen {
		plan += " " + n.Name
	}
	s.tell("plan", plan)
}

// tell puts an answer to the operator among the events.
func (s *simStage) tell(kind, text string) {
	s.Events = append(s.Events, grow.Event{Time: s.Now, Kind: "answer", Reason: grow.ReasonOperator, Detail: kind + ": " + text})
}
