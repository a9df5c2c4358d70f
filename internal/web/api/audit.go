package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// senderHeader is HTTP's own for the person behind a request. Nothing proves it.
const senderHeader = "From"

// ownAccount prefers whoever ran sudo, since the commands are often run as the controller's account.
func ownAccount() string {
	name := os.Getenv("SUDO_USER")
	if account, err := user.Current(); err == nil {
		name = cmp.Or(name, account.Username)
	}
	host, _ := os.Hostname()
	return plain.Line(plain.Join("@", name, host))
}

type descriptionKey struct{}

// described notes what a change asks and who sent it, before its body is used up.
func described(r *http.Request) *http.Request {
	content, _ := peekBody(r) // Whoever decodes it meets the error.
	var arguments bytes.Buffer
	_ = json.Compact(&arguments, content) // A route that takes a body refuses one that is not JSON.
	text := fmt.Sprintf("%s from %s, with the API's token", plain.Join(" ", r.Method, r.URL.Path, arguments.String()), r.RemoteAddr)
	if sender := r.Header.Get(senderHeader); sender != "" {
		text += fmt.Sprintf("; the sender says it is %.100s", sender)
	}
	return r.WithContext(context.WithValue(r.Context(), descriptionKey{}, plain.Line(text)))
}

// accepted is the log's notice of a change.
func accepted(r *http.Request, now time.Time) grow.Event {
	description, _ := r.Context().Value(descriptionKey{}).(string)
	return grow.Event{Time: now, Kind: grow.Noticed, Reason: grow.ReasonChangeAccepted, Detail: description}
}

// naming is a reply that lists what has changed.
type naming interface{ changed() []string }

func (o Outcome) changed() []string { return o.Changed }

// audit logs a change that was made, under its node if it has one. A request that changed nothing, such as for a plan, is left out.
func audit[Reply any](s *Server, r *http.Request, on steering, reply Reply) {
	notice := accepted(r, on.now)
	if outcome, lists := any(reply).(naming); lists {
		names := outcome.changed()
		if len(names) == 0 {
			return
		}
		for _, n := range on.about(names[0]).Nodes {
			if n.State != heartbeat.Closed && slices.Equal(names, []string{n.Name}) {
				notice.Pool, notice.Node, notice.Host, notice.TaskID = n.Pool, n.Name, n.Host, n.TaskID
			}
		}
	}
	s.options.Record(notice)
}
