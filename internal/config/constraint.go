package config

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

const (
	constraintForms = "write name=a, name=a|b, name!=a or name~pattern"
	patternStart    = `(?i)^(?:`
	patternEnd      = `)$`
)

var (
	constraint     = kind[grow.Constraint]{label: "name=value", parse: ParseConstraint, show: showConstraint}
	constraintForm = regexp.MustCompile(`^([\w./-]+)\s*(!=|=|~)\s*(.*)$`)
)

// ParseConstraint reads a test of a machine's attribute: name=a, name=a|b,
// name!=a, name!=a|b or name~pattern. A pattern must match the whole value, in any case.
func ParseConstraint(text string) (grow.Constraint, error) {
	parts := constraintForm.FindStringSubmatch(plain.Visible(text))
	if parts == nil {
		return grow.Constraint{}, fmt.Errorf("%q is not a constraint: %s", text, constraintForms)
	}
	test, operator, operand := grow.Constraint{Attribute: parts[1]}, parts[2], parts[3]
	var err error
	switch operator {
	case "~":
		test.Pattern, err = wholeValuePattern(operand)
	case "=":
		test.OneOf, err = alternatives(operand)
	default:
		test.NoneOf, err = alternatives(operand)
	}
	if err != nil {
		return grow.Constraint{}, fmt.Errorf("%q %w", text, err)
	}
	return test, nil
}

func alternatives(text string) ([]string, error) {
	values := strings.Split(text, "|")
	for i, value := range values {
		value = strings.TrimSpace(value)
		isSet := strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[")
		switch {
		case value == "":
			return nil, errors.New("has an empty value: " + constraintForms)
		case strings.ContainsAny(value, "=~"):
			return nil, errors.New("has more than one operator: give each test separately, and " + constraintForms)
		case strings.ContainsAny(value, `*?`):
			return nil, errors.New("has a wildcard, which only a pattern can have: write it like name~a.*")
		case strings.ContainsAny(value, `"'`):
			return nil, errors.New("has quotes around a value: remove them")
		case strings.Contains(value, ",") && !isSet:
			return nil, errors.New("has a comma: put | between values, as in name=a|b")
		}
		values[i] = value
	}
	return values, nil
}

func wholeValuePattern(text string) (*regexp.Regexp, error) {
	if text == "" || text[0] == '=' {
		return nil, errors.New("has no pattern after its ~: " + constraintForms)
	}
	// Alone first, since "a)|(b" would compile once wrapped, and escape its anchors.
	pattern, err := regexp.Compile(text)
	if err == nil {
		pattern, err = regexp.Compile(patternStart + text + patternEnd)
	}
	if fault := (*syntax.Error)(nil); errors.As(err, &fault) {
		return nil, fmt.Errorf("has a bad pattern (%s): write a regular expression, such as r1[0-9] or gpu.*", fault.Code)
	}
	return pattern, err
}

func showConstraint(c grow.Constraint) string {
	switch {
	case c.Pattern != nil:
		return c.Attribute + "~" + strings.TrimSuffix(strings.TrimPrefix(c.Pattern.String(), patternStart), patternEnd)
	case c.OneOf != nil:
		return c.Attribute + "=" + strings.Join(c.OneOf, "|")
	}
	return c.Attribute + "!=" + strings.Join(c.NoneOf, "|")
}
