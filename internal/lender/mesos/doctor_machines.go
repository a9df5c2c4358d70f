package mesos

import (
	"context"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// Machines implements [lender.Config].
func (c Config) Machines(ctx context.Context) ([]grow.Offer, error) {
	operator, err := framework.New(c.Framework) // It never runs, so its id goes nowhere.
	if err != nil {
		return nil, err
	}
	agents, err := operator.Agents(ctx)
	machines := make([]grow.Offer, len(agents))
	for i, a := range agents {
		machines[i] = Describe(framework.Offer{AgentID: a.ID, Host: a.Host, Attributes: a.Attributes, Resources: a.Total}, a.Total.CPUs)
	}
	return machines, err
}
