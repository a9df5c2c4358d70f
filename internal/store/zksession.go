package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
)

const retryPause = 50 * time.Millisecond

var (
	// errDeposed is in the cause of every end of a session that a new one may mend.
	errDeposed     = errors.New("this controller is no longer the active one")
	errExpired     = fmt.Errorf("%w: its ZooKeeper session expired", errDeposed)
	errSeatDeleted = fmt.Errorf("%w: its election node was deleted", errDeposed)
	errLeaseOver   = fmt.Errorf("%w: ZooKeeper has not answered for most of the session timeout", errDeposed)
)

// session is one ZooKeeper session. The library would follow an expired one
// with another, but whatever was won belongs to the first, so this ends with it.
type session struct {
	ensemble
	conn   *zk.Conn
	dialer *dialer
	acl    []zk.ACL

	// life ends with the session, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	// closed follows, once the server has been told or cannot be.
	closed chan struct{}
}

// startSession does not wait for a server.
func startSession(e ensemble, timeout time.Duration) (*session, error) {
	s := &session{ensemble: e, acl: zk.WorldACL(zk.PermAll), closed: make(chan struct{})}
	if e.Login != "" {
		s.acl = zk.AuthACL(zk.PermAll)
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	// Dialling outlasts life, so that a connection under way can still carry the resignation.
	dialling, stopDialling := context.WithCancel(context.Background())
	s.dialer = &dialer{ctx: dialling}
	s.dialer.timeout.Store(int64(timeout))

	var err error
	s.conn, err = e.Connect(timeout, s.dialer.dial, func(event zk.Event) {
		if event.State == zk.StateExpired {
			s.end(errExpired)
		}
	})
	if err != nil {
		stopDialling()
		return nil, err
	}
	context.AfterFunc(s.life, func() {
		s.conn.Close() // This deletes the election node, and fails every request that waits.
		stopDialling()
		close(s.closed)
	})
	return s, nil
}

func (s *session) close() {
	s.end(errClosed)
	<-s.closed
}

// beat is the time between two requests of an idle session.
func (s *session) beat() time.Duration { return s.dialer.sessionTimeout() / 10 }

// retry repeats request while the connection is at fault, for one session
// timeout at most. It tells lost, if not nil, of each such fault.
func (s *session) retry(ctx context.Context, lost func(error), request func() error) error {
	var giveUp time.Time
	for {
		if err := cmp.Or(ctx.Err(), context.Cause(s.life)); err != nil {
			return err
		}
		err := request()
		if !disconnected(err) {
			return err
		}
		if s.life.Err() != nil {
			return context.Cause(s.life)
		}
		if lost != nil {
			lost(*cmp.Or(s.dialer.fault.Load(), &err))
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(s.dialer.sessionTimeout())
		} else if time.Now().After(giveUp) {
			return err
		}
		time.Sleep(retryPause)
	}
}

// disconnected means that a request may or may not have been carried out.
func disconnected(err error) bool {
	known := []error{zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrClosing, zk.ErrSessionMoved, zk.ErrSessionExpired}
	return errors.As(err, new(*net.OpError)) || slices.ContainsFunc(known, func(fault error) bool { return errors.Is(err, fault) })
}

// explain adds the place, and the mend where there is one.
func (e ensemble) explain(doing string, err error) error {
	if refused, ok := errors.AsType[refusedError](err); ok {
		return refused.error
	}
	if errors.Is(err, zk.ErrNoAuth) || errors.Is(err, zk.ErrAuthFailed) {
		err = fmt.Errorf("%w: give --state the user:password that the path was created with", err)
	}
	return fmt.Errorf("%s %s: %w", doing, e, err)
}
