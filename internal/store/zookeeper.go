package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

const defaultSessionTimeout = 10 * time.Second

// The bounds of the session timeout that may be asked for.
const (
	ShortestSession = 100 * time.Millisecond
	LongestSession  = time.Hour
)

// ZooKeeperOptions configures [OpenZooKeeper].
type ZooKeeperOptions struct {
	// URL is zk://[user:password@]host:port,host:port/path.
	URL string
	// SessionTimeout is asked of the server, which may grant another. Zero means 10 s.
	SessionTimeout time.Duration
	// Identity is shown to standbys.
	Identity string
	// Waiting, if set, is told without repeats who is active, or why ZooKeeper
	// cannot be reached. It is called only from within OpenZooKeeper.
	Waiting func(status string, outage bool)
}

type zooKeeperStore struct {
	*candidate
	turns Turns
	// index is nil when a write's outcome is not known.
	index *index
}

// refusedError is about what was found in ZooKeeper, and is complete as it is.
type refusedError struct{ error }

// OpenZooKeeper waits until this process is the active controller, or ctx ends.
// It outlasts any outage, but not a refused login or a state that it cannot
// read. Once it has returned, ctx no longer matters.
func OpenZooKeeper(ctx context.Context, options ZooKeeperOptions) (Store, error) {
	e, err := parseEnsemble(options.URL)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(options.SessionTimeout, defaultSessionTimeout)
	if timeout < ShortestSession || timeout > LongestSession {
		return nil, fmt.Errorf("--zk-session-timeout is %s: make it from %s to %s", timeout, ShortestSession, LongestSession)
	}
	status := &statusLine{tell: options.Waiting}
	for ctx.Err() == nil {
		session, err := startSession(e, timeout)
		if err != nil {
			return nil, e.explain("connecting to", err)
		}
		s := &zooKeeperStore{candidate: newCandidate(session, options.Identity, status), turns: make(Turns, 1)}
		if err = s.open(ctx); err == nil {
			return s, nil
		}
		s.close()
		if ctx.Err() == nil && !errors.Is(err, errDeposed) && !disconnected(err) {
			return nil, e.explain("opening the state in", err)
		}
	}
	return nil, e.explain("waiting to be the active controller in", ctx.Err())
}

func (s *zooKeeperStore) open(ctx context.Context) error {
	// Only the end of the session interrupts a request.
	detach := context.AfterFunc(ctx, s.close)
	defer detach()
	if err := s.campaign(ctx); err != nil {
		return err
	}
	if err := s.retry(ctx, s.reportOutage, s.createState); err != nil {
		return err
	}
	// All of it is checked now, so that no Save can write over damage.
	if _, err := s.load(ctx, s.reportOutage); err != nil {
		return err
	}
	if err := s.retry(ctx, s.reportOutage, s.restrict); err != nil {
		return err
	}
	if !detach() {
		return ctx.Err()
	}
	return nil
}

func (s *zooKeeperStore) Load(ctx context.Context) (grow.State, error) {
	var state grow.State
	err := s.turns.Take(ctx, func() (err error) {
		state, err = s.load(ctx, nil)
		return err
	})
	if err != nil {
		return grow.State{}, s.explain("reading the state in", err)
	}
	sortRecords(state)
	return state, nil
}

func (s *zooKeeperStore) Save(ctx context.Context, changes grow.Changes) error {
	header, entries, err := encodeChanges(changes)
	if err == nil {
		err = s.turns.Take(ctx, func() error { return s.write(ctx, append([]entry{{headerKey, header}}, entries...)) })
	}
	if err != nil {
		return s.explain("saving the state in", err)
	}
	return nil
}

func (s *zooKeeperStore) Deposed() <-chan struct{} { return s.life.Done() }

// Close resigns. If ZooKeeper cannot be told, the session's expiry does that instead.
func (s *zooKeeperStore) Close() error {
	s.close()
	return nil
}
