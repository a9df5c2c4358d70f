// Package explain puts the controller's present decisions into plain sentences.
// It decides nothing: every figure and reason comes from a [grow.Status].
package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Level says whether a person is needed.
type Level string

// The levels. What is Waiting resolves by itself, or is as an operator asked.
const (
	OK        Level = "ok"
	Waiting   Level = "waiting"
	Attention Level = "attention"
)

// Section explains one thing. Its sentences may quote the lender or the head.
type Section struct {
	// Kind is "controller", "pool", "lease", "reclaim", "job", "node" or "host".
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Pool is that of a lease, a reclaim or a job, if it has one.
	Pool     string   `json:"pool,omitempty"`
	Level    Level    `json:"level"`
	Headline string   `json:"headline"`
	Facts    []string `json:"facts"`
	// Output is the end of what a failed setup wrote.
	Output string `json:"output,omitempty"`
	// Remedies say what would change it.
	Remedies []string `json:"remedies"`
}

// newSection has no nil list, which JSON would show as null.
func newSection(kind, name string) Section {
	return Section{Kind: kind, Name: name, Facts: []string{}, Remedies: []string{}}
}

func (s *Section) says(level Level, format string, args ...any) {
	s.Level, s.Headline = level, sentence(fmt.Sprintf(format, args...))
}

func (s *Section) fact(format string, args ...any) {
	s.Facts = append(s.Facts, sentence(fmt.Sprintf(format, args...)))
}

func (s *Section) remedy(text string) {
	if text != "" && !slices.Contains(s.Remedies, text) {
		s.Remedies = append(s.Remedies, text)
	}
}

// View is an active controller at one moment. The sentences give times in the zone of its Time.
type View struct {
	// Status needs no node but the one that is asked about.
	grow.Status
	// NodeNames lists every node. It is called only to propose a name in place of one that is not known.
	NodeNames func() []string
	Lender    lender.Title
	DryRun    bool
	// Past has recent events, oldest first. A row keeps only its last reason.
	Past []grow.Event
}

// Standby explains a controller that is not the active one.
func Standby() []Section {
	return []Section{{
		Kind: "controller", Level: Waiting,
		Headline: "This controller is not the active one, so it decides nothing.",
		Facts:    []string{"It is starting or stopping, or it stands by to take over from another."},
		Remedies: []string{"Ask the active one with --addr. The last 'standby' line of this one's log says what it waits for."},
	}}
}

// All explains the controller, each pool, and the leases and reclaims.
func (v View) All() []Section {
	sections := []Section{v.controller()}
	for _, p := range v.Pools {
		sections = append(sections, v.pool(p))
	}
	return append(sections, v.requests("")...)
}

// Pool explains a pool, and any trouble of the controller's.
func (v View) Pool(name string) ([]Section, error) {
	p, err := FindPool(v.Status, name)
	if err != nil {
		return nil, err
	}
	return v.withTrouble(append([]Section{v.pool(p)}, v.requests(p.Name)...)...), nil
}

// Node explains a node, or a host that is not borrowed, and any trouble of the controller's.
func (v View) Node(name string) ([]Section, error) {
	sections := v.machine(name)
	if len(sections) == 0 {
		return nil, unknownMachine("node", name, v.machineNames())
	}
	return v.withTrouble(sections...), nil
}

// Named explains whatever has the name.
func (v View) Named(name string) ([]Section, error) {
	sections := v.machine(name)
	if p, err := FindPool(v.Status, name); err == nil {
		sections = slices.Concat([]Section{v.pool(p)}, v.requests(p.Name), sections)
	} else if l, err := FindLease(v.Leases, name); err == nil {
		sections = slices.Insert(sections, 0, v.lease(l))
	}
	if len(sections) == 0 {
		return nil, unknownMachine("pool or node", name, append(poolNames(v.Status), v.machineNames()...))
	}
	return v.withTrouble(sections...), nil
}

func (v View) withTrouble(sections ...Section) []Section {
	if controller := v.controller(); controller.Level != OK {
		return append(sections, controller)
	}
	return sections
}

func (v View) controller() Section {
	s := newSection("controller", "")
	standby := v.standby()
	switch {
	case standby != "":
		s.says(Waiting, "The controller is only a standby, so it changes nothing, and its figures are not the active one's")
		s.fact("By the alert %s, %s", grow.ReasonMesosDisconnected, bounded(standby))
		s.remedy(askTheActiveOne)
	case v.TearingDown:
		s.says(Waiting, "The controller is giving everything back, and then leaves %s", v.Lender)
		s.remedy("To end jobs instead of waiting for them, stop it and run 'hpcpool teardown --force'.")
	case !v.Connected && !v.DemandKnown:
		s.says(Waiting, "The controller has neither a subscription to %s nor the head's demand", v.Lender)
	case !v.Connected:
		s.says(Waiting, "The controller has no subscription to %s, so nothing is borrowed or returned", v.Lender)
	case !v.DemandKnown:
		s.says(Waiting, "The controller does not know the head's demand, so nothing is borrowed or returned as idle")
		if !v.DemandReadAt.IsZero() {
			s.fact("The last figure is from %s", v.ago(v.DemandReadAt))
		}
	default:
		s.says(OK, "The controller is subscribed to %s, and knows the head's demand", v.Lender)
	}
	if v.DryRun {
		s.fact("This is a dry run, which borrows nothing and changes nothing")
	}

	wasFine := s.Level == OK
	v.describeAlerts(&s, func(alert grow.Event) bool {
		return alert.Pool == "" && (standby == "" || alert.Reason != grow.ReasonMesosDisconnected)
	})
	if wasFine && s.Level != OK {
		s.says(Attention, "The controller reaches %s and the head, but needs attention", v.Lender)
	}
	v.describeQuarantines(&s)
	return s
}

// standby says who holds the Lease, if another controller does.
func (v View) standby() string {
	for _, alert := range v.Alerts {
		if alert.Reason == grow.ReasonMesosDisconnected && v.Standby {
			return alert.Detail
		}
	}
	return ""
}

func (v View) describeQuarantines(s *Section) {
	var resting []string
	var about names
	for _, host := range v.Hosts {
		if host.Until.After(v.Time) {
			about.host = cmp.Or(about.host, host.Host)
			resting = append(resting, host.Host+" until "+v.clock(host.Until))
		}
	}
	if len(resting) > 0 {
		s.fact("Quarantined: %s", firstFew(resting))
		s.remedy(v.remedy(grow.ReasonQuarantined, about))
	}
}

// describeAlerts gives one sentence to each reason, however many nodes it holds for.
func (v View) describeAlerts(s *Section, concerns func(grow.Event) bool) {
	var groups [][]grow.Event
	for _, alert := range v.Alerts {
		if !concerns(alert) {
			continue
		}
		if i := slices.IndexFunc(groups, func(group []grow.Event) bool { return group[0].Reason == alert.Reason }); i >= 0 {
			groups[i] = append(groups[i], alert)
		} else {
			groups = append(groups, []grow.Event{alert})
		}
	}
	for _, group := range groups {
		first := slices.MinFunc(group, func(a, b grow.Event) int { return a.Time.Compare(b.Time) })
		where, about := "", names{pool: first.Pool, node: first.Node}
		if first.Node != "" && s.Kind != "node" {
			nodes := make([]string, len(group))
			for i, alert := range group {
				nodes[i] = alert.Node
			}
			where = " for " + firstFew(nodes)
		}
		if len(group) > 1 {
			first.Detail, about.node = "", ""
		}
		s.Level = Attention
		s.fact("Alert %s%s since %s: %s", first.Reason, where, v.clock(first.Time), plain.Join("; ", meaning(first.Reason), bounded(first.Detail)))
		s.remedy(v.remedy(first.Reason, about))
	}
}
