package grow

import (
	"regexp"
	"testing"
)

func TestAHostnameConstraintTestsTheMachinesName(t *testing.T) {
	for _, c := range []struct {
		host, name string
		same       bool
	}{
		{"cn11.lab.example", "cn11.lab.example", true},
		{"cn11.lab.example", "CN11", true},
		{"cn11.lab.example", "cn11.lab.example.", true},
		{"cn11", "cn11.lab.example", true},
		{"cn11.lab.example", "cn11.other.example", false},
		{"cn110.lab.example", "cn11", false},
	} {
		offer, names := &Offer{Host: c.host}, []string{c.name}
		if got := (Constraint{Attribute: "Hostname", NoneOf: names}).Passes(offer); got == c.same {
			t.Errorf("hostname!=%s on %s gives %v", c.name, c.host, got)
		}
		if got := (Constraint{Attribute: "hostname", OneOf: names}).Passes(offer); got != c.same {
			t.Errorf("hostname=%s on %s gives %v", c.name, c.host, got)
		}
	}
	teens := Constraint{Attribute: "hostname", Pattern: regexp.MustCompile(`^cn1\d$`)}
	if !teens.Passes(&Offer{Host: "cn11.lab.example"}) || teens.Passes(&Offer{Host: "cn21.lab.example"}) {
		t.Error("a pattern does not go by the name without its domain")
	}
}
