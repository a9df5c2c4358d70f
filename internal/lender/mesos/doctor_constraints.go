package mesos

import (
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// checkConstraints finds names that no agent has. Under !=, a misspelt one keeps no machine out.
func checkConstraints(pool *grow.Pool, agents []framework.Agent) (found []diagnosis.Finding) {
	var machines []*grow.Offer
	var attributes []string
	for _, agent := range agents {
		machines = append(machines, new(Describe(framework.Offer{Host: agent.Host, Attributes: agent.Attributes}, 0)))
		for _, attribute := range agent.Attributes {
			attributes = append(attributes, attribute.Name)
		}
	}
	slices.Sort(attributes)
	attributes = slices.Compact(attributes)

	about := diagnosis.About("pool-constraint", pool.Name)
	for _, c := range pool.Constraints {
		if !slices.ContainsFunc(machines, func(o *grow.Offer) bool { return o.HasAttribute(c.Attribute) }) {
			found = append(found, about.Warn("no agent has the attribute %s, so the constraint cannot tell them apart", c.Attribute).
				Naming(attributes).WithMend("write one of the attributes that they have, or %s for the machine's name", grow.HostAttribute))
		}
		if !strings.EqualFold(c.Attribute, grow.HostAttribute) {
			continue
		}
		for _, host := range slices.Concat(c.OneOf, c.NoneOf) {
			if !slices.ContainsFunc(machines, grow.Constraint{Attribute: c.Attribute, OneOf: []string{host}}.Passes) {
				found = append(found, about.Warn("no agent is named %s", host).WithMend("nothing if that machine is away; otherwise write its name as Mesos shows it"))
			}
		}
	}
	return found
}
