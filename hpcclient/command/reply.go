package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

// decode reads output that is one JSON value and nothing else. Its errors complete "the command ...".
func decode[Reply any](output []byte, options ...json.Options) (reply Reply, err error) {
	// PowerShell may start with a byte order mark.
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\uFEFF")))
	if len(output) == 0 {
		return reply, errors.New("printed nothing")
	}
	// Syntax first, so that other text is not taken for a value of the wrong type.
	if err := json.Unmarshal(output, new(jsontext.Value)); err != nil {
		return reply, syntaxFault(output, err)
	}
	err = json.Unmarshal(output, &reply, options...)
	mismatch, isMismatch := errors.AsType[*json.SemanticError](err)
	if !isMismatch {
		return reply, err
	}
	switch place := web.Excerpt(string(mismatch.JSONPointer)); {
	case mismatch.JSONPointer == "":
		return reply, fmt.Errorf("printed %s, which is not a JSON object", web.Excerpt(output))
	case errors.Is(err, json.ErrUnknownName):
		return reply, fmt.Errorf("printed the unknown key %s", place)
	case errors.Is(err, errNoAmount):
		return reply, fmt.Errorf("printed a value at %s that %w", place, errNoAmount)
	default:
		return reply, fmt.Errorf("printed a value of the wrong type at %s", place)
	}
}

func syntaxFault(output []byte, err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("printed JSON that ends too soon: %s", web.Excerpt(output))
	case !isSyntax:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("printed the key %s twice", web.Excerpt(string(syntax.JSONPointer)))
	}
	// From the start of the line, which is where a stray message begins.
	at := int(min(syntax.ByteOffset, int64(len(output))))
	const lead = 40
	from := max(bytes.LastIndexByte(output[:at], '\n')+1, at-lead)
	return fmt.Errorf("printed text that is not one JSON value, at byte %d: %s", at+1, web.Excerpt(output[from:]))
}
