package hpcpack

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

const certificateMend = "the head refused the client certificate; use the cluster's communication certificate, or one that it signed"

var errBadReply = errors.New("unexpected reply")

func badReply(cause error, reply []byte) error {
	return fmt.Errorf("%w (%w): %s", errBadReply, cause, web.Excerpt(reply))
}

// headErrors holds what went wrong at each head that was tried.
type headErrors []error

func (e headErrors) Unwrap() []error { return e }

func (e headErrors) Error() string { return strings.ReplaceAll(errors.Join(e...).Error(), "\n", "; ") }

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
		text += " (redirects are not followed; if " + web.Excerpt(e.location) + " is the head, name it directly)"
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

// anyAnswered reports whether a head answered a failed call with such a status.
func anyAnswered(err error, such func(status int) bool) bool {
	causes, _ := errors.AsType[headErrors](err)
	return slices.ContainsFunc(causes, func(cause error) bool { return statusOf(cause) != 0 && such(statusOf(cause)) })
}

// onlyAnswered is anyAnswered where no head gave another status. A head that is down has no say.
func onlyAnswered(err error, such func(status int) bool) bool {
	return anyAnswered(err, such) && !anyAnswered(err, func(status int) bool { return !such(status) })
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
	return anyAnswered(err, func(status int) bool { return isRejection(status) || status == http.StatusInternalServerError })
}

func explainTransport(err error) error {
	if trust.IsAlert(err, "certificate") {
		return fmt.Errorf("%w (%s)", err, certificateMend)
	}
	return err
}
