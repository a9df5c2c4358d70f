package hpcpack

import (
	"bytes"
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

// unmarshal is json.Unmarshal, except that it allows a byte order mark and does
// not let null pass for an empty list or object.
func unmarshal[T any](reply []byte) (T, error) {
	var value T
	reply = bytes.TrimSpace(bytes.TrimPrefix(reply, []byte("\uFEFF")))
	switch {
	case len(reply) == 0:
		return value, errors.New("it is empty")
	case string(reply) == "null":
		return value, errors.New("it is null")
	case reply[0] == '<':
		return value, errors.New("it is HTML or XML, not JSON")
	}
	err := json.Unmarshal(reply, &value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The library's message names Go types, and quotes numbers of any length.
		return value, fmt.Errorf("JSON of the wrong shape, with %s before byte %d", web.Excerpt(mismatch.Value), mismatch.Offset)
	}
	return value, err
}
