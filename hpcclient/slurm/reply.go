package slurm

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// noChange is Slurm's error number for "nothing has changed since update_time".
const noChange = 1900

const readSize = 64 << 10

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
type valueReader func(*jsontext.Decoder) error

// decodeReply streams a reply, so that a long list is never in memory as text.
func decodeReply(body io.Reader, field string, read valueReader) (envelope, error) {
	var (
		reply    envelope
		warnings []remark
		// The member is Slurm up to v0.0.39 and slurm after it, and either matches.
		meta  struct{ Slurm struct{ Release string } }
		found bool
	)
	// A job's name may be any bytes, and the check for repeated members is costly.
	stream := jsontext.NewDecoder(bufio.NewReaderSize(body, readSize), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	err := eachMember(stream, func(name string) error {
		switch {
		case name == "meta":
			return json.UnmarshalDecode(stream, &meta, json.MatchCaseInsensitiveNames(true))
		case name == "errors":
			return json.UnmarshalDecode(stream, &reply.errors)
		case name == "warnings":
			return json.UnmarshalDecode(stream, &warnings)
		case name == field && read != nil && !found:
			found = true
			return read(stream)
		}
		return stream.SkipValue()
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

func eachMember(stream *jsontext.Decoder, read func(name string) error) error {
	if err := expect(stream, '{', "it is not a JSON object"); err != nil {
		return err
	}
	for stream.PeekKind() != '}' {
		key, err := stream.ReadToken()
		if err != nil {
			return err
		}
		if err := read(key.String()); err != nil {
			return err
		}
	}
	return expect(stream, '}', "its object is not closed")
}

func into[Value any](target *Value) valueReader {
	return func(stream *jsontext.Decoder) error { return json.UnmarshalDecode(stream, target) }
}

// eachRecord reads a list. Null does not pass for an empty one.
func eachRecord[R any](take func(R) error) valueReader {
	return func(stream *jsontext.Decoder) error {
		if err := expect(stream, '[', "its records are not a list"); err != nil {
			return err
		}
		for number := 1; stream.PeekKind() != ']'; number++ {
			var record R
			if err := json.UnmarshalDecode(stream, &record); err != nil {
				return err
			}
			if err := take(record); err != nil {
				return fmt.Errorf("record %d %w", number, err)
			}
		}
		return expect(stream, ']', "its list is not closed")
	}
}

func expect(stream *jsontext.Decoder, delimiter jsontext.Kind, otherwise string) error {
	found, err := stream.ReadToken()
	if err == nil && found.Kind() != delimiter {
		return errors.New(otherwise)
	}
	return err
}

// plainJSONError rewords the library's messages, which name Go types and quote numbers of any length.
func plainJSONError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends too soon")
	}
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("its field %s has the wrong type", quote(string(mismatch.JSONPointer)))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not JSON (%w): check that the URL is slurmrestd's", syntax.Err)
	}
	return err
}
