package api

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/controller"
)

// worthZipping is the least size of a reply that is compressed.
const worthZipping = 8 << 10

var httpStatuses = map[Code]int{
	BadRequest: http.StatusBadRequest, Unauthorized: http.StatusUnauthorized, Forbidden: http.StatusForbidden,
	UnknownName: http.StatusNotFound, UnknownRoute: http.StatusNotFound, WrongMethod: http.StatusMethodNotAllowed,
	TooLarge: http.StatusRequestEntityTooLarge, ReloadRefused: http.StatusUnprocessableEntity,
	Conflict: http.StatusConflict, NotSaved: http.StatusServiceUnavailable,
	NotActive: http.StatusServiceUnavailable, NotReady: http.StatusServiceUnavailable, NoAnswer: http.StatusServiceUnavailable,
}

func refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// body is a reply's JSON.
type body struct {
	plain  []byte
	zipped func() []byte
	err    error
}

func encode[T any](value T) *body {
	text, err := json.Marshal(value)
	text = append(text, '\n')
	return &body{plain: text, err: err, zipped: sync.OnceValue(func() []byte {
		// The level is valid, and a buffer takes every write.
		var buffer bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
		_, _ = zipper.Write(text)
		_ = zipper.Close()
		return buffer.Bytes()
	})}
}

func (b *body) send(w http.ResponseWriter, r *http.Request, status int) {
	if b.err != nil {
		sendError(w, r, refuse(NoAnswer, "the reply cannot be encoded: %v", b.err))
		return
	}
	content := b.plain
	if len(content) >= worthZipping && acceptsGzip(r) {
		content = b.zipped()
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w.WriteHeader(status)
	// Only a reader who has gone makes this fail.
	_, _ = w.Write(content)
}

func acceptsGzip(r *http.Request) bool {
	for item := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, weighted := strings.Cut(strings.ReplaceAll(item, " ", ""), ";q="); name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}

func sendError(w http.ResponseWriter, r *http.Request, err error) {
	var refusal *Error
	switch {
	case errors.As(err, &refusal):
	case errors.Is(err, grow.ErrNotFound):
		refusal = refuse(UnknownName, "%v", err)
	case errors.Is(err, grow.ErrConflict):
		refusal = refuse(Conflict, "%v", err)
	case errors.Is(err, controller.ErrNotActive):
		refusal = refuse(NotActive, "%v: it is a standby, or is starting or stopping; ask the active one", err)
	default:
		refusal = refuse(NoAnswer, "the control loop did not answer within %s: %v", answerLimit, err)
	}
	encode(refusal).send(w, r, httpStatuses[refusal.Code])
}

// endpoint answers a request in JSON.
type endpoint func(*http.Request) (*body, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if answer, err := e(r); err != nil {
		sendError(w, r, err)
	} else {
		answer.send(w, r, http.StatusOK)
	}
}
