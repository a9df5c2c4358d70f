// Package web holds what the head-node clients share in speaking HTTP.
package web

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	excerptLength = 160
	// retryWait is short, since callers poll.
	retryWait = 50 * time.Millisecond
)

// NewClient returns a client that follows no redirect, retries what check
// allows, and hands over the last response whatever its status.
func NewClient(transport http.RoundTripper, timeout time.Duration, retries int, check retryablehttp.CheckRetry) *retryablehttp.Client {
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

// Excerpt quotes the start of outside text, made safe for a log or a terminal.
func Excerpt(text []byte) string {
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

// WithoutURL unwraps a failed request's error, for a caller that names the head and the route itself.
func WithoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
