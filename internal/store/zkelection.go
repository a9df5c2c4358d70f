package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

const (
	electionNode = "election"
	stateNode    = "state"

	sequenceDigits = 10
)

var seatName = regexp.MustCompile(`^controller-\w+-\d{10}$`)

// candidate stands for election in one session. Each has a seat, which is an
// ephemeral sequential node, and the one with the lowest number is active.
type candidate struct {
	*session
	identity string
	status   *statusLine
	// prefix is unique, so that the seat can be found though the reply to its creation is lost.
	prefix string
	// seat is the seat's path, once it is the first.
	seat string

	watched string
	moved   <-chan zk.Event
}

// statusLine drops repeats, and all but the first fault of an outage.
type statusLine struct {
	tell   func(status string, outage bool)
	last   string
	outage bool
}

func (l *statusLine) set(status string, outage bool) {
	if l.tell != nil && status != l.last && (!outage || !l.outage) {
		l.tell(status, outage)
	}
	l.last, l.outage = status, outage
}

func newCandidate(s *session, identity string, status *statusLine) *candidate {
	return &candidate{session: s, identity: identity, status: status, prefix: "controller-" + rand.Text() + "-"}
}

func (c *candidate) election() string { return path.Join(c.Path, electionNode) }

func (c *candidate) reportOutage(fault error) {
	c.status.set(fmt.Sprintf("ZooKeeper at %s cannot be reached: %v", c.ensemble, fault), true)
}

// campaign returns once c is active and holds a lease.
func (c *candidate) campaign(ctx context.Context) error {
	ask := func(request func() error) error { return c.retry(ctx, c.reportOutage, request) }
	if err := ask(func() error { return c.LogIn(c.conn) }); err != nil {
		return err
	}
	if err := ask(c.prepare); err != nil {
		return err
	}
	for {
		if err := ask(c.look); err != nil {
			return err
		}
		if c.seat != "" {
			return ask(c.takeLease)
		}
		// The beat notices a new active controller further ahead, and an outage.
		select {
		case <-c.moved:
			c.watched, c.moved = "", nil
		case <-time.After(c.beat()):
		case <-c.life.Done():
		}
	}
}

// prepare writes nothing to a path that is someone else's, and spares a standby
// the wait for a state that it could not read.
func (c *candidate) prepare() error {
	children, _, err := c.conn.Children(c.Path)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	for _, child := range children {
		if child != electionNode && child != stateNode {
			return refusedError{fmt.Errorf("%s holds %.60q, which is not hpcpool's; it was left unchanged: give --state a path of its own", c.ensemble, child)}
		}
	}
	if header, _, err := c.conn.Get(c.statePath(headerKey)); err == nil {
		if state, err := decodeHeader(header); err != nil {
			return c.refuse(err, state.LenderID)
		}
	} else if !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	return c.createPath(c.election())
}

// createPath starts at the leaf, so it needs no rights on ancestors that exist.
func (c *candidate) createPath(node string) error {
	_, err := c.conn.Create(node, nil, zk.FlagPersistent, c.acl)
	if errors.Is(err, zk.ErrNoNode) {
		if err := c.createPath(path.Dir(node)); err != nil {
			return err
		}
		_, err = c.conn.Create(node, nil, zk.FlagPersistent, c.acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

// look joins the queue if c is not in it, and then wins or watches the seat ahead.
func (c *candidate) look() error {
	for {
		queue, err := c.queue()
		if errors.Is(err, zk.ErrNoNode) {
			return errSeatDeleted
		} else if err != nil {
			return err
		}
		switch place := slices.IndexFunc(queue, func(seat string) bool { return strings.HasPrefix(path.Base(seat), c.prefix) }); place {
		case 0:
			c.seat = queue[0]
			return nil
		case -1:
			_, err = c.conn.Create(path.Join(c.election(), c.prefix), []byte(clip(c.identity)), zk.FlagEphemeralSequential, c.acl)
		default:
			if err = c.standBy(queue[0], queue[place-1]); err == nil {
				return nil
			}
		}
		// A missing node only means that the queue has moved meanwhile.
		if err != nil && !errors.Is(err, zk.ErrNoNode) {
			return err
		}
	}
}

// queue returns the seats' paths in order.
func (c *candidate) queue() (seats []string, err error) {
	// After a reconnect, this server may not have heard of our seat yet.
	if _, err := c.conn.Sync(c.election()); err != nil {
		return nil, err
	}
	children, _, err := c.conn.Children(c.election())
	for _, child := range children {
		if seatName.MatchString(child) {
			seats = append(seats, path.Join(c.election(), child))
		}
	}
	slices.SortFunc(seats, func(a, b string) int { return cmp.Compare(a[len(a)-sequenceDigits:], b[len(b)-sequenceDigits:]) })
	return seats, err
}

func (c *candidate) standBy(active, ahead string) error {
	if c.watched != ahead {
		_, _, moved, err := c.conn.GetW(ahead)
		if err != nil {
			return err
		}
		c.watched, c.moved = ahead, moved
	}
	identity, _, err := c.conn.Get(active)
	if err != nil {
		return err
	}
	c.status.set("the active controller is "+cmp.Or(plain.Line(clip(string(identity))), "unnamed"), false)
	return nil
}
