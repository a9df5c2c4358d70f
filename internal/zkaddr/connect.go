package zkaddr

import (
	"io"
	"log"
	"time"

	"github.com/go-zookeeper/zk"
)

// Connect starts a session, and does not wait for a server. onEvent may be nil.
func (a Address) Connect(sessionTimeout time.Duration, dial zk.Dialer, onEvent zk.EventCallback) (*zk.Conn, error) {
	conn, _, err := zk.Connect(a.Servers, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithHostProvider(&ring{}), zk.WithDialer(dial), zk.WithEventCallback(onEvent))
	return conn, err
}

// LogIn gives conn the address's login, if it has one.
func (a Address) LogIn(conn *zk.Conn) error {
	if a.Login == "" {
		return nil
	}
	return conn.AddAuth("digest", []byte(a.Login))
}

// ring offers the servers in turn, and leaves their names to the dialler. The library's
// own provider resolves them only once, and gives up if any one does not resolve.
type ring struct {
	servers      []string
	next, failed int
}

func (r *ring) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *ring) Len() int   { return len(r.servers) }
func (r *ring) Connected() { r.failed = 0 }

func (r *ring) Next() (server string, triedAll bool) {
	server = r.servers[r.next]
	r.next = (r.next + 1) % len(r.servers)
	triedAll = r.failed > 0 && r.failed%len(r.servers) == 0
	r.failed++
	return server, triedAll
}
