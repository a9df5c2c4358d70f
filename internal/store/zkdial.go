package store

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// largestGreeting is far above the 37 bytes of a server's first reply.
const largestGreeting = 256

// dialer makes the library's connections, to learn two things that it does not
// tell: the session timeout that the server granted, and why a server failed.
type dialer struct {
	ctx context.Context
	// timeout is a time.Duration, and fault is the last error.
	timeout atomic.Int64
	fault   atomic.Pointer[error]
}

func (d *dialer) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: max(timeout, d.patience())}).DialContext(d.ctx, network, address)
	if err != nil {
		d.fault.Store(&err)
		return nil, err
	}
	return &serverConn{Conn: conn, dialer: d, reader: bufio.NewReader(conn)}, nil
}

// sessionTimeout is the one granted, or until then the one asked for.
func (d *dialer) sessionTimeout() time.Duration { return time.Duration(d.timeout.Load()) }

// patience is how long a server may be silent. The library would wait out the
// whole lease, and leave no time to try another.
func (d *dialer) patience() time.Duration { return d.sessionTimeout() / 3 }

type serverConn struct {
	net.Conn
	dialer  *dialer
	reader  *bufio.Reader
	greeted bool
}

func (c *serverConn) SetReadDeadline(deadline time.Time) error {
	if limit := time.Now().Add(c.dialer.patience()); deadline.IsZero() || deadline.After(limit) {
		deadline = limit
	}
	return c.Conn.SetReadDeadline(deadline)
}

func (c *serverConn) Read(p []byte) (n int, err error) {
	if !c.greeted {
		c.greeted = true
		err = c.readGreeting()
	}
	if err == nil {
		n, err = c.reader.Read(p)
	}
	if err != nil {
		c.dialer.fault.Store(new(fmt.Errorf("no answer from %s: %w", c.RemoteAddr(), err)))
	}
	return n, err
}

// readGreeting peeks at the first reply: length 4, protocol version 4, timeout in milliseconds 4.
func (c *serverConn) readGreeting() error {
	greeting, err := c.reader.Peek(12)
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint32(greeting) > largestGreeting {
		return errors.New("it does not speak ZooKeeper's protocol")
	}
	// An expired session is granted nothing.
	if granted := int32(binary.BigEndian.Uint32(greeting[8:])); granted > 0 {
		c.dialer.timeout.Store(int64(granted) * int64(time.Millisecond))
	}
	return nil
}
