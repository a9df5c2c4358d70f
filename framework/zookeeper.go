package framework

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

const (
	zooKeeperSession = 10 * time.Second
	zooKeeperTimeout = 10 * time.Second
	zooKeeperRetry   = time.Second
)

// contenderNode matches a master's node. The numbers have one width, so names sort as they do.
var contenderNode = regexp.MustCompile(`^json\.info_[0-9]{10}$`)

var (
	errNoContender      = errors.New("no leader, as no master is registered there: check that the masters run, and that their --zk has this path")
	errLeaderChanged    = errors.New("it is no longer the leader, according to ZooKeeper")
	errZooKeeperTimeout = fmt.Errorf("no answer within %s", zooKeeperTimeout)
)

// zooKeeper is where the masters hold their election.
type zooKeeper struct {
	zkaddr.Address
	masterScheme string
}

// followLeader returns the leading master. Until ctx ends it goes on watching,
// and calls deposed if that master stops leading.
func (z *zooKeeper) followLeader(ctx context.Context, deposed func(error)) (*url.URL, error) {
	conn, err := z.Connect(zooKeeperSession, net.DialTimeout, nil)
	if err != nil {
		return nil, z.explain(err)
	}
	// Closing the connection is the only way to interrupt a request.
	context.AfterFunc(ctx, conn.Close)
	deadline := time.AfterFunc(zooKeeperTimeout, conn.Close)
	node, leader, err := z.readLeader(conn)
	if !deadline.Stop() {
		err = errZooKeeperTimeout
	}
	if err != nil {
		return nil, z.explain(cmp.Or(context.Cause(ctx), err))
	}
	go z.watch(ctx, conn, node, deposed)
	return leader, nil
}

func (z *zooKeeper) readLeader(conn *zk.Conn) (node string, leader *url.URL, err error) {
	if err := z.LogIn(conn); err != nil {
		return "", nil, err
	}
	for {
		children, _, err := conn.Children(z.Path)
		if err != nil {
			return "", nil, err
		}
		if node = leadingNode(children); node == "" {
			return "", nil, errNoContender
		}
		info, _, err := conn.Get(z.Path + "/" + node)
		if errors.Is(err, zk.ErrNoNode) {
			continue // It stepped down between the two reads.
		}
		if err != nil {
			return "", nil, err
		}
		leader, err = parseMasterInfo(info, z.masterScheme)
		return node, leader, err
	}
}

// watch outlasts faults of ZooKeeper: losing sight of it says nothing about the master.
func (z *zooKeeper) watch(ctx context.Context, conn *zk.Conn, leader string, deposed func(error)) {
	for ctx.Err() == nil {
		children, _, changed, err := conn.ChildrenW(z.Path)
		var retry <-chan time.Time
		switch {
		case err != nil && !errors.Is(err, zk.ErrNoNode):
			retry = time.After(zooKeeperRetry)
		case leadingNode(children) != leader:
			deposed(errLeaderChanged)
			return
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (z *zooKeeper) explain(err error) error {
	switch {
	case errors.Is(err, zk.ErrNoNode):
		err = errNoContender
	case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrAuthFailed):
		err = errors.New("login refused: give the user and password that are in the masters' --zk")
	case errors.Is(err, zk.ErrNoServer):
		err = errors.New("no server can be reached: check the hosts and ports")
	}
	return fmt.Errorf("ZooKeeper %s%s: %w", strings.Join(z.Servers, ","), z.Path, err)
}

// leadingNode returns the contender with the lowest number, or "".
func leadingNode(children []string) string {
	contenders := slices.DeleteFunc(children, func(name string) bool { return !contenderNode.MatchString(name) })
	if len(contenders) == 0 {
		return ""
	}
	return slices.Min(contenders)
}

// parseMasterInfo reads a contender's node. It prefers the IP address, by which
// agents reach the master, unless a certificate must match the name.
func parseMasterInfo(data []byte, scheme string) (*url.URL, error) {
	var info wireURL
	if err := json.Unmarshal(data, &info); err != nil {
		return nil, fmt.Errorf("the leader's node cannot be read: %w", err)
	}
	host := cmp.Or(info.Address.IP, info.Address.Hostname)
	if scheme == "https" {
		host = cmp.Or(info.Address.Hostname, info.Address.IP)
	}
	authority, err := zkaddr.HostPort(net.JoinHostPort(host, strconv.Itoa(info.Address.Port)), defaultMasterPort)
	if err != nil {
		return nil, fmt.Errorf("the leader's node %w", err)
	}
	return &url.URL{Scheme: scheme, Host: authority}, nil
}
