package config

import (
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
)

func TestParseConstraint(t *testing.T) {
	for text, want := range map[string]grow.Constraint{
		"rack=a":         {Attribute: "rack", OneOf: []string{"a"}},
		"rack = a | 007": {Attribute: "rack", OneOf: []string{"a", "007"}},
		"rack!=a|b":      {Attribute: "rack", NoneOf: []string{"a", "b"}},
		"tags={a,b}":     {Attribute: "tags", OneOf: []string{"{a,b}"}},
	} {
		got, err := ParseConstraint(text)
		check(t, err)
		wantEqual(t, got, want)
	}
	for text, want := range map[string]string{
		"rack": "not a constraint", "=a": "not a constraint", "rack:a": "not a constraint", "cores>=8": "not a constraint",
		"rack!~a": "not a constraint", "rack=": "empty", "rack=a||b": "empty", "rack==a": "operator", "rack=~a": "operator",
		"rack=a,os=b": "operator", "rack=a,b": "put | between", "rack=r*": "wildcard", `rack="a"`: "quotes",
		"rack~": "no pattern", "rack~*": "bad pattern", "rack~a)|(b": "bad pattern",
	} {
		if _, err := ParseConstraint(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", text, err, want)
		}
	}
}

func TestPatternMatchesTheWholeValueInAnyCase(t *testing.T) {
	c, err := ParseConstraint("rack~r[0-9]|top")
	check(t, err)
	for value, want := range map[string]bool{"r1": true, "R1": true, "TOP": true, "r12": false, "stop": false} {
		if c.Pattern.MatchString(value) != want {
			t.Errorf("%s: want %v", value, want)
		}
	}
}

func FuzzParseConstraint(f *testing.F) {
	for _, seed := range []string{"a=b", "a = b|c", "a!=b", "a~b.*", `a~\Qb`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ParseConstraint(text)
		if err != nil {
			return
		}
		again, err := ParseConstraint(showConstraint(c))
		check(t, err)
		wantEqual(t, showConstraint(again), showConstraint(c))
	})
}
