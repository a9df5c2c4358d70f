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

	"github.com/hashicorp/go-retryablehttp"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const (
	// replyLimit leaves room for the status of tens of thousands of nodes.
	replyLimit = 32 << 20
	// ignoredLimit is how much of an unneeded body is read to keep its connection.
	ignoredLimit = 64 << 10

	// Retries are few and quick, since callers poll.
	readRetries = 1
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
		MaxIdleConnsPerHost:   8,
		IdleConnTimeout:       90 * time.Second, // http.sys hangs up after 120 s.
	}
	return &heads{
		bases:   bases,
		reads:   web.NewClient(transport, timeout, readRetries, worthRetrying),
		changes: web.NewClient(transport, timeout, 0, worthRetrying),
	}
}

// worthRetrying leaves out time-outs: asking a slow head again only adds to its load.
func worthRetrying(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err == nil {
		return response.StatusCode >= http.StatusInternalServerError, nil
	}
	return ctx.Err() == nil && !web.IsTimeout(err) && !errors.Is(err, errUntrusted), nil
}

// exchange makes a call on one head. Unless connected, the head saw none of it.
func (h *heads) exchange(ctx context.Context, base string, c call) (connected bool, err error) {
	var gotConn atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) },
	})
	request, err := newRequest(ctx, base, c)
	if err != nil {
		return false, err
	}
	client := h.changes
	if c.isRead() {
		client = h.reads
	}
	response, err := client.Do(request)
	if err != nil {
		return gotConn.Load(), explainTransport(err)
	}
	defer response.Body.Close()
	return true, receive(response, c)
}

func newRequest(ctx context.Context, base string, c call) (*retryablehttp.Request, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, c.method, base+c.route, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "hpcpool")
	if c.body == nil {
		return request, nil
	}
	request.Header.Set("Content-Type", "application/json")
	// This holds the body back until the server has renegotiated. Otherwise the
	// server must buffer all of it first, and refuses what does not fit.
	request.Header.Set("Expect", "100-continue")
	return request, request.SetBody(c.body)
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
