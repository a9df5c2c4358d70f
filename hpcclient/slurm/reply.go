package slurm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// noChange is Slurm's error number for "nothing has changed since update_time".
const noChange = 1900

// envelope is what every reply has besides its subject.
type envelope struct {
	release string
	errors  []remark
	// unchanged is the answer to update_time. Versions give it as status 304, as an error or as a warning.
	unchanged bool
}

// remark is an error or a warning. v0.0.38 has two names for the number.
type remark struct {
	Description string `json:"description"`
	Error       string `json:"error"`
	Number      int64  `json:"error_number"`
	Errno       int64  `json:"errno"`
}

// verdict is the error of a reply that has errors, whatever its status and its list.
func (e envelope) verdict(status int) error {
	if len(e.errors) == 0 {
		return nil
	}
	first := e.errors[0]
	return &refusal{status, quote(strings.Trim(first.Description+": "+first.Error, ": "))}
}

// valueReader consumes one value from the stream.
type valueReader func(*json.Decoder) error

// decodeReply streams a reply, so that a long list is never in memory as text.
func decodeReply(body io.Reader, field string, read valueReader) (envelope, error) {
	var (
		reply    envelope
		warnings []remark
		// The member is Slurm up to v0.0.39 and slurm after it, and either matches.
		meta  struct{ Slurm struct{ Release string } }
		found bool
	)
	stream := json.NewDecoder(body)
	err := eachMember(stream, func(name string) error {
		switch {
		case name == "meta":
			return stream.Decode(&meta)
		case name == "errors":
			return stream.Decode(&reply.errors)
		case name == "warnings":
			return stream.Decode(&warnings)
		case name == field && read != nil && !found:
			found = true
			return read(stream)
		}
		return stream.Decode(new(json.RawMessage))
	})

	reply.release = meta.Slurm.Release
	listed := len(reply.errors)
	reply.errors = slices.DeleteFunc(reply.errors, func(r remark) bool {
		// A read of nodes asks for the partitions too, whose lack of change says nothing of the nodes.
		return cmp.Or(r.Number, r.Errno) == noChange && (field == "partitions" || !strings.Contains(r.Description, "partitions"))
	})
	reply.unchanged = len(reply.errors) == 0 && (listed > 0 || slices.ContainsFunc(warnings, func(r remark) bool {
		return strings.HasPrefix(r.Description, "No job changes since")
	}))
	if err == nil && read != nil && !found {
		err = fmt.Errorf("it has no %q", field)
	}
	return reply, plainJSONError(err)
}

func eachMember(stream *json.Decoder, read func(name string) error) error {
	if err := expect(stream, '{', "it is not a JSON object"); err != nil {
		return err
	}
	for stream.More() {
		key, err := stream.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if err := read(name); err != nil {
			return err
		}
	}
	return expect(stream, '}', "its object is not closed")
}

// eachRecord reads a list. Null does not pass for an empty one.
func eachRecord[R any](take func(R) error) valueReader {
	return func(stream *json.Decoder) error {
		if err := expect(stream, '[', "its records are not a list"); err != nil {
			return err
		}
		for number := 1; stream.More(); number++ {
			var record R
			if err := stream.Decode(&record); err != nil {
				return err
			}
			if err := take(record); err != nil {
				return fmt.Errorf("record %d %w", number, err)
			}
		}
		return expect(stream, ']', "its list is not closed")
	}
}

func expect(stream *json.Decoder, delimiter json.Delim, otherwise string) error {
	found, err := stream.Token()
	if err == nil && found != delimiter {
		return errors.New(otherwise)
	}
	return err
}

// plainJSONError rewords the library's messages, which name Go types and quote numbers of any length.
func plainJSONError(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("its field %s has the wrong type", quote(mismatch.Field))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON (%w): check that the URL is slurmrestd's", err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends too soon")
	}
	return err
}
