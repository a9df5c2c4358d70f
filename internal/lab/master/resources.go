package master

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// resource is an amount of one thing under one reservation.
type resource struct {
	name        string
	reservedFor string
	milli       int64  // Mesos keeps three decimals
	spans       []span // in place of milli; sorted and disjoint
}

type span struct {
	Begin int64 `json:"begin" mesos:"required"`
	End   int64 `json:"end" mesos:"required"`
}

func scalar(name string, amount float64, reservedFor string) resource {
	return resource{name: name, reservedFor: reservedFor, milli: int64(math.Round(amount * 1000))}
}

func (r resource) empty() bool { return r.milli <= 0 && len(r.spans) == 0 }

func (r resource) amount() float64 { return float64(r.milli) / 1000 }

// describe writes the resource as the master's error messages do.
func (r resource) describe(role string) string {
	text := r.name + "(allocated: " + role + ")"
	if r.reservedFor != "" {
		text += "(reservations: [(STATIC," + r.reservedFor + ")])"
	}
	if r.spans == nil {
		return text + ":" + strconv.FormatFloat(r.amount(), 'f', -1, 64)
	}
	spans := make([]string, len(r.spans))
	for i, s := range r.spans {
		spans[i] = fmt.Sprintf("%d-%d", s.Begin, s.End)
	}
	return text + ":[" + strings.Join(spans, ", ") + "]"
}

// bundle is a set of resources. It is never changed in place.
type bundle []resource

var offerOrder = []string{"ports", "cpus", "mem", "disk", "gpus"}

func (b bundle) index(like resource) int {
	return slices.IndexFunc(b, func(r resource) bool { return r.name == like.name && r.reservedFor == like.reservedFor })
}

func (b bundle) plus(more bundle) bundle {
	sum := slices.Clone(b)
	for _, r := range more {
		if i := sum.index(r); i >= 0 {
			sum[i].milli += r.milli
			sum[i].spans = joinSpans(slices.Concat(sum[i].spans, r.spans))
		} else if !r.empty() {
			sum = append(sum, r)
		}
	}
	slices.SortFunc(sum, func(x, y resource) int {
		return cmp.Or(cmp.Compare(y.reservedFor, x.reservedFor),
			slices.Index(offerOrder, x.name)-slices.Index(offerOrder, y.name))
	})
	return sum
}

func (b bundle) minus(less bundle) bundle {
	rest := slices.Clone(b)
	for _, r := range less {
		if i := rest.index(r); i >= 0 {
			rest[i].milli -= r.milli
			for _, s := range r.spans {
				rest[i].spans = cutSpan(rest[i].spans, s)
			}
		}
	}
	return slices.DeleteFunc(rest, resource.empty)
}

func (b bundle) contains(part bundle) bool { return len(part.minus(b)) == 0 }

// usableBy leaves out what is reserved for other roles.
func (b bundle) usableBy(role string) bundle {
	return slices.DeleteFunc(slices.Clone(b), func(r resource) bool {
		return r.reservedFor != "" && r.reservedFor != role && !strings.HasPrefix(role, r.reservedFor+"/")
	})
}

func (b bundle) total(name string) float64 {
	var sum resource
	for _, r := range b {
		if r.name == name {
			sum.milli += r.milli
		}
	}
	return sum.amount()
}

func (b bundle) worthOffering() bool { return b.total("cpus") >= 0.01 || b.total("mem") >= 32 }

func (b bundle) describe(role string) string {
	texts := make([]string, len(b))
	for i, r := range b {
		texts[i] = r.describe(role)
	}
	return strings.Join(texts, "; ")
}

func joinSpans(spans []span) []span {
	var joined []span
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.Begin, b.Begin) }) {
		if last := len(joined) - 1; last >= 0 && s.Begin <= joined[last].End+1 {
			joined[last].End = max(joined[last].End, s.End)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func cutSpan(spans []span, cut span) []span {
	var rest []span
	for _, s := range spans {
		if s.Begin < cut.Begin {
			rest = append(rest, span{s.Begin, min(s.End, cut.Begin-1)})
		}
		if s.End > cut.End {
			rest = append(rest, span{max(s.Begin, cut.End+1), s.End})
		}
	}
	return rest
}
