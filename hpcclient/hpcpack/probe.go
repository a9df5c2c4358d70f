package hpcpack

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// Route is a path below /HpcManager/api/.
type Route string

// The routes that only read, which [Client.Probe] takes. IdleRoute and NamedNodesRoute ask about named nodes.
const (
	DemandRoute     Route = "auto-scale/grow-decision"
	IdleRoute       Route = "auto-scale/check-nodes-idle"
	AllNodesRoute   Route = "nodes/status"
	NamedNodesRoute Route = "nodes/status/getExact"
	GroupsRoute     Route = "node-groups"
)

// ProbeReply is what one head answered to [Client.Probe], as far as it got.
type ProbeReply struct {
	// Reached is set if something accepted the connection.
	Reached bool
	// Certificate is the server's, if it was trusted and the URL is https.
	Certificate *x509.Certificate
	// Status is 200 for any success, and 0 if no whole reply came.
	Status int
	// Body is that of a success, even one that the client cannot use.
	Body []byte
}

// LacksRoute reports whether the head has no such route.
func (r ProbeReply) LacksRoute() bool { return lacksRoute(r.Status) }

// Probe makes one read on the head at Config.URLs[head] alone, so that a site can
// hold the raw reply against this package's assumptions. Its error is the one
// that the client would give for that reply.
func (c *Client) Probe(ctx context.Context, head int, route Route, names ...string) (ProbeReply, error) {
	probe, known := map[Route]call{
		DemandRoute:     judged(call{method: http.MethodPost, route: route}, decodeDemand),
		IdleRoute:       judged(post(route, names), decodeIdle),
		NamedNodesRoute: judged(post(route, nodeSelection{NodeNames: names}), decodeNodes),
		AllNodesRoute:   judged(get(route), decodeNodes),
		GroupsRoute:     judged(get(route), decodeGroups),
	}[route]
	if !known || head < 0 || head >= len(c.heads.bases) {
		return ProbeReply{}, fmt.Errorf("cannot probe %q on head %d: give a route that only reads, and the index of a URL", route, head)
	}
	var reply ProbeReply
	decode := probe.decode
	probe.decode = func(body []byte) error {
		reply.Status, reply.Body = http.StatusOK, body
		return decode(body)
	}
	// A dial can outlive its request.
	var reached atomic.Bool
	var certificate atomic.Pointer[x509.Certificate]
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectDone: func(_, _ string, err error) { reached.CompareAndSwap(false, err == nil) },
		GotConn: func(got httptrace.GotConnInfo) {
			if conn, secure := got.Conn.(*tls.Conn); secure {
				certificate.Store(conn.ConnectionState().PeerCertificates[0])
			}
		},
	})
	connected, err := c.heads.exchange(ctx, c.heads.bases[head], probe)
	reply.Reached, reply.Certificate = connected || reached.Load(), certificate.Load()
	reply.Status = cmp.Or(statusOf(err), reply.Status)
	return reply, err
}

// judged makes c a read that keeps only the decoder's verdict.
func judged[T any](c call, decode func([]byte) (T, error)) call {
	c.decode = func(reply []byte) error {
		_, err := decode(reply)
		return err
	}
	return c
}
