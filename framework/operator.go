package framework

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

const (
	// maxListReply admits 20,000 agents at over 13 KiB each. One is typically 2 KiB.
	maxListReply = 256 << 20
	listTimeout  = time.Minute
)

// ErrWithheld is in the error of an operator call that waiting would not mend: a
// master is up, but refuses the login or does not serve the list.
var ErrWithheld = errors.New("the master will not say")

type withheldError struct{ error }

func (e withheldError) Unwrap() []error { return []error{e.error, ErrWithheld} }

func isLasting(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	case http.StatusNotImplemented:
		return true
	}
	return status < http.StatusInternalServerError
}

// listing is one list in the reply to an operator call.
type listing[Wire, Item any] struct {
	// what follows GET_ in the call's name, and member is the list's own name.
	what, member string
	convert      func(Wire) Item
}

// ask gets the list from the first master that gives it.
func (l listing[Wire, Item]) ask(ctx context.Context, s *Scheduler, call callType) ([]Item, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ask := func(master *url.URL) ([]Item, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("no list of %s within %s", l.what, listTimeout))
		defer cancel()
		response, leader, err := s.client.Load().postToLeader(ctx, master, operatorPath, wireCall{Type: call})
		if refused, ok := errors.AsType[*refusal](err); ok && isLasting(refused.status) {
			err = withheldError{err}
		}
		if err != nil {
			return nil, masterError(leader, err)
		}
		defer response.Body.Close()
		items, err := l.decode(response.Body, maxListReply)
		if err != nil {
			return nil, masterError(leader, err)
		}
		return items, nil
	}

	candidates, err := s.operatorCandidates(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the Mesos %s: %w", l.what, err)
	}
	var faults error
	for _, master := range candidates {
		items, err := ask(master)
		if err == nil {
			s.lastWorking.Store(master)
			return items, nil
		}
		if faults != nil {
			err = fmt.Errorf("%w; %w", faults, err)
		}
		if faults = err; ctx.Err() != nil {
			break
		}
	}
	return nil, fmt.Errorf("listing the Mesos %s: %w", l.what, faults)
}

// operatorCandidates lists the masters to ask, starting with the last that worked.
func (s *Scheduler) operatorCandidates(ctx context.Context) ([]*url.URL, error) {
	first := s.lastWorking.Load()
	switch sub := s.subscribed(); {
	case sub != nil:
		first = sub.master
	case s.masters.zooKeeper != nil:
		leader, err := s.masters.zooKeeper.followLeader(ctx, func(error) {})
		return []*url.URL{leader}, err
	case first == nil:
		return s.masters.listed, nil
	}
	others := slices.DeleteFunc(slices.Clone(s.masters.listed), func(m *url.URL) bool { return m == first })
	return append([]*url.URL{first}, others...), nil
}

// decode holds the JSON of only one item at a time. It fails on a reply
// that is cut short or is no list, so neither can pass for a small cluster.
func (l listing[Wire, Item]) decode(reply io.Reader, limit int64) ([]Item, error) {
	limited := &io.LimitedReader{R: reply, N: limit}
	decoder := json.NewDecoder(limited)
	var items []Item
	readItem := func() error {
		var wire Wire
		err := decoder.Decode(&wire)
		items = append(items, l.convert(wire))
		return err
	}
	answered := false
	err := readMember(decoder, "get_"+l.what, func() error {
		answered = true // An empty list has no member.
		return readMember(decoder, l.member, func() error { return readEach(decoder, '[', readItem) })
	})
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case err != nil && limited.N == 0:
		return nil, withheldError{fmt.Errorf("the list of %s is over the limit of %d MiB", l.what, limit>>20)}
	case notJSON && !answered:
		return nil, withheldError{fmt.Errorf("the list of %s cannot be read: %w", l.what, err)}
	case err != nil:
		return nil, fmt.Errorf("the list of %s cannot be read: %w", l.what, err)
	case !answered:
		return nil, withheldError{fmt.Errorf("the reply is not a list of %s", l.what)}
	}
	return items, nil
}

// readMember consumes a JSON object, leaving the value of one member to read.
func readMember(decoder *json.Decoder, name string, read func() error) error {
	return readEach(decoder, '{', func() error {
		key, err := decoder.Token()
		switch {
		case err != nil:
			return err
		case key == name:
			return read()
		}
		return decoder.Decode(new(json.RawMessage))
	})
}

// readEach consumes a JSON object or array, calling read for each thing in it.
func readEach(decoder *json.Decoder, opening json.Delim, read func() error) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("expected %q at byte %d", opening, decoder.InputOffset())
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
