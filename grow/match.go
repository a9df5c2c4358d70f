package grow

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// The attributes that have a meaning of their own.
const (
	osAttribute      = "os"
	groupAttribute   = "node_group"
	coresAttribute   = "cores"
	socketsAttribute = "sockets"
	// HostAttribute is the machine's name, as in Marathon's constraints.
	HostAttribute = "hostname"
	// privatePrefix starts a node_group that goes only to a pool that names it.
	privatePrefix = "_"
)

const (
	// cpuSlack is what a task had to leave free on Windows agents before Mesos 1.5.1.
	cpuSlack = 0.1
	// cpuDust is below the three decimals that Mesos keeps.
	cpuDust = 0.0005
)

// Mismatch says why the machine's attributes rule it out for the pool, or is empty.
func (p *Pool) Mismatch(offer *Offer) heartbeat.Reason {
	private := offer.has(groupAttribute, func(value string) bool { return strings.HasPrefix(value, privatePrefix) })
	switch {
	case p.OS != "" && !offer.hasValue(osAttribute, p.OS):
		return wrongOS
	case p.NodeGroup != "" && !offer.hasValue(groupAttribute, p.NodeGroup), p.NodeGroup == "" && private:
		return wrongGroup
	case slices.ContainsFunc(p.Constraints, func(c Constraint) bool { return !c.Passes(offer) }):
		return failsConstraint
	}
	return ""
}

// Objection says why the pool would not take the offer as a whole machine, or is
// empty. It goes by the offer alone, and by the agent's total CPUs if those are not 0.
func (p *Pool) Objection(offer *Offer, totalCPUs float64) heartbeat.Reason {
	l := lot{Offer: offer}
	if l.unfit = l.measure(totalCPUs); !usableHostName(l.Host) {
		l.unfit = badHostName
	}
	return p.objection(&l)
}

func (p *Pool) objection(l *lot) reason {
	switch why := p.Mismatch(l.Offer); {
	case why != "":
		return why
	case l.unfit == notWhole || l.unfit == sizeUnknown || l.unfit == alreadyHeld:
		// A part says nothing about the size of the whole.
	case l.cores < p.MinCores || l.MemoryMB < float64(p.MinMemoryMB) || l.GPUs < float64(p.MinGPUs):
		return tooSmall
	case l.GPUs > 0 && p.MinGPUs == 0 && !p.AllowGPUs:
		return hasGPUs
	}
	return l.unfit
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
		strings.EqualFold(c.Attribute, HostAttribute) && c.Pattern.MatchString(withoutDomain(value))
}

// sameHost lets either name lack its domain.
func sameHost(a, b string) bool {
	a, b = strings.TrimSuffix(a, "."), strings.TrimSuffix(b, ".")
	return strings.EqualFold(a, b) || strings.EqualFold(withoutDomain(a), b) || strings.EqualFold(a, withoutDomain(b))
}

func withoutDomain(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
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

// sameValue allows for what Mesos does to an attribute: it drops spaces, and
// turns 007 into the number 7.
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

// amount returns the first positive number under an attribute's name, or 0.
func (o *Offer) amount(name string) float64 {
	var amount float64
	found := o.has(name, func(value string) bool {
		amount, _ = strconv.ParseFloat(value, 64)
		return amount > 0 && amount < maxMachineCores
	})
	if !found {
		return 0
	}
	return amount
}

// maxMachineCores keeps a mistyped attribute from overflowing a sum.
const maxMachineCores = 1 << 20

// measure finds the machine's size, and says why the lot is not all of it.
func (l *lot) measure(totalCPUs float64) reason {
	total, slack := l.amount(coresAttribute), cpuSlack
	if total == 0 {
		total, slack = min(totalCPUs, maxMachineCores), 0
	}
	l.machine = machine{
		cores: max(1, int(math.Round(total))), sockets: max(1, int(l.amount(socketsAttribute))),
		memoryMB: int(min(l.MemoryMB, Unlimited)), gpus: int(min(l.GPUs, maxMachineCores)),
	}
	switch {
	case total == 0:
		return sizeUnknown
	case l.CPUs < total-slack-cpuDust || l.CPUs <= cpuSlack+cpuDust:
		return notWhole
	}
	return ""
}
