package hpcpack

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const certificateMend = "the head refused the client certificate; use the cluster's communication certificate, or one that it signed"

var errBadReply = errors.New("unexpected reply")

func badReply(cause error, reply []byte) error {
	return fmt.Errorf("%w (%w): %s", errBadReply, cause, web.Excerpt(reply))
}

// callError holds what went wrong at each head that was tried.
type callError struct {
	name   string
	causes []error
}

func (e *callError) Unwrap() []error { return e.causes }

func (e *callError) Error() string {
	texts := make([]string, len(e.causes))
	for i, cause := range e.causes {
		texts[i] = cause.Error()
	}
	return e.name + ": " + strings.Join(texts, "; ")
}

// statusError is an answer other than 2xx.
type statusError struct {
	code     int
	location string
	body     []byte
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)))
	switch {
	case deniesAccess(e.code):
		text += " (" + certificateMend + ")"
	case e.code == http.StatusNotFound:
		text += " (check the URL, and that this is an active head of HPC Pack 2016 Update 2 or later)"
	case e.code/100 == 3:
		text += " (redirects are not followed; if " + web.Excerpt([]byte(e.location)) + " is the head, name it directly)"
	}
	if len(e.body) > 0 {
		text += ": " + web.Excerpt(e.body)
	}
	return text
}

// statusOf returns the HTTP status of one head's failure, or 0 if it has none.
func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	return 0
}

// statusesOf returns the statuses of those heads that answered a failed call.
func statusesOf(err error) []int {
	var statuses []int
	if failed, ok := errors.AsType[*callError](err); ok {
		for _, cause := range failed.causes {
			if status := statusOf(cause); status != 0 {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses
}

func deniesAccess(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func lacksRoute(status int) bool {
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

// isRejection means that a working head objects to what the request says.
func isRejection(status int) bool {
	busy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	return status/100 == 4 && !busy && !deniesAccess(status) && !lacksRoute(status)
}

// wasRefused reports whether the names in a call may be why it failed. That
// includes 500, which is how ASP.NET reports any exception.
func wasRefused(err error) bool {
	return slices.ContainsFunc(statusesOf(err), func(status int) bool {
		return isRejection(status) || status == http.StatusInternalServerError
	})
}

func explainTransport(err error) error {
	// crypto/tls does not export the alerts that it receives.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate") {
		return fmt.Errorf("%w (%s)", err, certificateMend)
	}
	return err
}
