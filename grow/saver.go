package grow

import (
	"fmt"
	"time"
)

const (
	firstSaveRetry, longestSaveRetry = time.Second, 10 * time.Second
	// A write has three times as long as the last one took, within these bounds.
	// They also bound how long a launch holds its offer.
	shortestSaveLimit, longestSaveLimit = 10 * time.Second, time.Minute
)

// saver keeps one write under way at most, so changes made meanwhile form a batch.
type saver struct {
	*round
	busy    bool
	begunAt time.Time
	took    time.Duration
	// dirty forces a write though no record has changed.
	dirty bool
	// pools are as of the last write.
	pools []PoolRecord

	// err is set from a write that fails or is overdue, until one works.
	err      error
	failedAt time.Time
	retry    Backoff
}

func (s *saver) limit() time.Duration { return min(max(3*s.took, shortestSaveLimit), longestSaveLimit) }

func (s *saver) begin(changes *Changes) {
	s.busy, s.begunAt, s.dirty, s.pools = true, s.now, false, changes.Pools
	s.plan.Save = changes
	s.wakeAt(s.now.Add(s.limit()))
}

func (s *saver) checkDeadline() {
	if !s.busy || s.err != nil {
		return
	}
	if deadline := s.begunAt.Add(s.limit()); s.reached(deadline) {
		s.err, s.failedAt = fmt.Errorf("a write has not returned for %s", span(s.limit())), s.begunAt
	} else {
		s.wakeAt(deadline)
	}
}

func (s *saver) end(err error) {
	if s.err == nil {
		s.failedAt = s.now
	}
	s.busy, s.took, s.err = false, s.now.Sub(s.begunAt), err
	if err == nil {
		s.retry = Backoff{}
		return
	}
	s.dirty = true
	s.retry.Tried(s.now, firstSaveRetry, longestSaveRetry)
}
