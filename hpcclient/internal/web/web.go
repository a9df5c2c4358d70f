// Package web holds what the head-node clients share in speaking HTTP.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	excerptLength  = 160
	defaultTimeout = 10 * time.Second
	// Retries are few and quick, since callers poll.
	readRetries = 1
	retryWait   = 50 * time.Millisecond
)

// Timeout checks a configured time limit, and fills in the default for zero.
func Timeout(given time.Duration) (time.Duration, error) {
	if given < 0 {
		return 0, fmt.Errorf("the time-out %v is negative: give a positive one", given)
	}
	return cmp.Or(given, defaultTimeout), nil
}

// Client follows no redirect, and hands over the last response whatever its status.
type Client struct{ Reads, Changes *retryablehttp.Client }

// NewClient repeats a read when check allows it, and never a change.
func NewClient(transport http.RoundTripper, timeout time.Duration, check retryablehttp.CheckRetry) Client {
	retrying := func(retries int) *retryablehttp.Client {
		return &retryablehttp.Client{
			HTTPClient: &http.Client{
				Transport:     transport,
				Timeout:       timeout,
				CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			},
			RetryMax:   retries,
			CheckRetry: check,
			// The default would obey a Retry-After of any length.
			Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return retryWait },
			ErrorHandler: retryablehttp.PassthroughErrorHandler,
		}
	}
	return Client{retrying(readRetries), retrying(0)}
}

// NewRequest asks for JSON, and sends the body as JSON unless it is nil.
func NewRequest(ctx context.Context, method, address string, body []byte) (*retryablehttp.Request, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "hpcpool")
	if body == nil {
		return request, nil
	}
	request.Header.Set("Content-Type", "application/json")
	return request, request.SetBody(body)
}

// Do leaves the URL out of its error, since callers name the head and the route themselves.
func (c Client) Do(request *retryablehttp.Request, isRead bool) (*http.Response, error) {
	client := c.Changes
	if isRead {
		client = c.Reads
	}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if IsTimeout(err) {
		err = fmt.Errorf("no answer in time: %w", err)
	}
	return response, err
}

// Excerpt quotes the start of outside text, made safe for a log or a terminal.
func Excerpt[Text string | []byte](text Text) string {
	start := text[:min(len(text), excerptLength)]
	words := strings.FieldsFunc(strings.ToValidUTF8(string(start), "?"), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	})
	quoted := "`" + strings.Join(words, " ") + "`"
	if len(start) < len(text) {
		quoted += "..."
	}
	return quoted
}

// IsTimeout reports whether the other side was too slow.
func IsTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
