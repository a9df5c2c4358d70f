package hpcpack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

const (
	// replyLimit leaves room for the status of tens of thousands of nodes.
	replyLimit = 32 << 20
	// ignoredLimit is how much of an unneeded body is read to keep its connection.
	ignoredLimit = 64 << 10
)

func newHeads(bases []string, secure *tls.Config, timeout time.Duration) *heads {
	var http1 http.Protocols // HTTP/2 forbids renegotiation.
	http1.SetHTTP1(true)
	transport := &http.Transport{
		Protocols:             &http1,
		TLSClientConfig:       secure,
		DialContext:           (&net.Dialer{Timeout: timeout}).DialContext,
		TLSHandshakeTimeout:   timeout,
		ExpectContinueTimeout: min(timeout/4, time.Second),
		MaxIdleConnsPerHost:   2 * readsAtOnce,
		IdleConnTimeout:       90 * time.Second, // http.sys hangs up after 120 s.
	}
	return &heads{bases: bases, web: web.NewClient(transport, timeout, worthRetrying)}
}

// worthRetrying leaves out time-outs: asking a slow head again only adds to its load.
func worthRetrying(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err == nil {
		return response.StatusCode >= http.StatusInternalServerError, nil
	}
	return ctx.Err() == nil && !web.IsTimeout(err) && !errors.Is(err, trust.ErrUntrusted), nil
}

// exchange makes a call on one head. Unless connected, the head saw none of it.
func (h *heads) exchange(ctx context.Context, base string, c call) (connected bool, err error) {
	var gotConn atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) },
	})
	request, err := web.NewRequest(ctx, c.method, base+string(c.route), c.body)
	if err != nil {
		return false, err
	}
	if c.body != nil {
		// This holds the body back until the server has renegotiated. Otherwise the
		// server must buffer all of it first, and refuses what does not fit.
		request.Header.Set("Expect", "100-continue")
	}
	response, err := h.web.Do(request, c.isRead())
	if err != nil {
		return gotConn.Load(), explainTransport(err)
	}
	defer response.Body.Close()
	return true, receive(response, c)
}

func receive(response *http.Response, c call) error {
	if accepted := response.StatusCode/100 == 2; !accepted || !c.isRead() {
		// The status decides, even if the body breaks off.
		body, _ := io.ReadAll(io.LimitReader(response.Body, ignoredLimit))
		if accepted {
			return nil
		}
		return &statusError{code: response.StatusCode, location: response.Header.Get("Location"), body: body}
	}

	limit := int64(replyLimit + 1)
	if response.ContentLength > replyLimit {
		limit = ignoredLimit
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, limit))
	switch {
	case response.ContentLength > replyLimit || len(reply) > replyLimit:
		return badReply(fmt.Errorf("it is larger than the limit of %d MiB", replyLimit>>20), reply)
	case err != nil:
		return fmt.Errorf("the reply broke off (%w): %s", err, web.Excerpt(reply))
	}
	if err := c.decode(reply); err != nil {
		return badReply(err, reply)
	}
	return nil
}
