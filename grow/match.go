package grow

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// The attributes that have a meaning of their own.
const (
	osAttribute    = "os"
	groupAttribute = "node_group"
	// HostAttribute is the machine's name, as in Marathon's constraints.
	HostAttribute = "hostname"
	// privatePrefix starts a node_group that goes only to a pool that names it.
	privatePrefix = "_"
)

// Mismatch says why the machine's attributes rule it out for the pool, or is empty.
func (p *Pool) Mismatch(offer *Offer) heartbeat.Reason {
	private := offer.has(groupAttribute, func(value string) bool { return strings.HasPrefix(value, privatePrefix) })
	switch {
	case p.OS != "" && !offer.hasValue(osAttribute, p.OS):
		return ReasonWrongOS
	case p.NodeGroup != "" && !offer.hasValue(groupAttribute, p.NodeGroup), p.NodeGroup == "" && private:
		return ReasonWrongGroup
	case slices.ContainsFunc(p.Constraints, func(c Constraint) bool { return !c.Passes(offer) }):
		return ReasonConstraint
	}
	return ""
}

// Objection says why the pool would not take the machine, going by the offer alone, or is empty.
func (p *Pool) Objection(offer *Offer) heartbeat.Reason {
	if why := p.misfit(offer); why != "" {
		return why
	}
	if !usableHostName(offer.Host) {
		return ReasonBadHostName
	}
	return offer.Unfit
}

// misfit says why the machine is not of the pool's kind, or is empty.
func (p *Pool) misfit(offer *Offer) heartbeat.Reason {
	switch why := p.Mismatch(offer); {
	case why != "" || offer.Unfit != "":
		return why
	case offer.Cores < p.MinCores || offer.MemoryMB < p.MinMemoryMB || offer.GPUs < p.MinGPUs:
		return ReasonTooSmall
	case offer.GPUs > 0 && p.MinGPUs == 0 && !p.AllowGPUs:
		return ReasonHasGPUs
	}
	for _, objection := range offer.Objections {
		if objection.Pool == p.Name {
			return objection.Reason
		}
	}
	return ""
}

// Passes tells whether the machine passes the test.
func (c Constraint) Passes(o *Offer) bool {
	same := sameValue
	if strings.EqualFold(c.Attribute, HostAttribute) {
		same = sameHost
	}
	among := func(values []string, value string) bool {
		return slices.ContainsFunc(values, func(wanted string) bool { return same(wanted, value) })
	}
	if o.has(c.Attribute, func(value string) bool { return among(c.NoneOf, value) }) {
		return false
	}
	return c.OneOf == nil && c.Pattern == nil || o.has(c.Attribute, func(value string) bool {
		return (c.OneOf == nil || among(c.OneOf, value)) && c.matches(value)
	})
}

// matches takes a host's name with or without its domain.
func (c Constraint) matches(value string) bool {
	return c.Pattern == nil || c.Pattern.MatchString(value) ||
		strings.EqualFold(c.Attribute, HostAttribute) && c.Pattern.MatchString(shortName(value))
}

// sameHost lets either name lack its domain.
func sameHost(a, b string) bool {
	a, b = strings.TrimSuffix(a, "."), strings.TrimSuffix(b, ".")
	return strings.EqualFold(a, b) || strings.EqualFold(shortName(a), b) || strings.EqualFold(a, shortName(b))
}

// HasAttribute tells whether a constraint on that name has anything to test.
func (o *Offer) HasAttribute(name string) bool {
	return o.has(name, func(string) bool { return true })
}

func (o *Offer) has(name string, test func(value string) bool) bool {
	if strings.EqualFold(name, HostAttribute) && test(o.Host) {
		return true
	}
	for _, attribute := range o.Attributes {
		if strings.EqualFold(attribute.Name, name) && test(attribute.Value) {
			return true
		}
	}
	return false
}

func (o *Offer) hasValue(name, wanted string) bool {
	return o.has(name, func(value string) bool { return sameValue(wanted, value) })
}

// sameValue allows for what a lender may do to an attribute: drop its spaces, or
// turn 007 into the number 7.
func sameValue(wanted, value string) bool {
	if strings.EqualFold(strings.ReplaceAll(wanted, " ", ""), value) || strings.EqualFold(wanted, value) {
		return true
	}
	if value == "" || value[0] < '0' || value[0] > '9' {
		return false
	}
	a, errA := strconv.ParseFloat(wanted, 64)
	b, errB := strconv.ParseFloat(value, 64)
	return errA == nil && errB == nil && a == b
}
