package mesos

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

// addressBook has where the master says that agents are. Run's goroutine owns it.
type addressBook struct {
	// offered is by agent id. It serves also where the operator API is closed.
	offered map[string]address
	// list is one question to the master, shared by the tasks of an earlier run that fail together.
	list     func() ([]framework.Agent, error)
	listedAt time.Time
}

type address struct{ url, host string }

func (b *addressBook) note(offer framework.Offer) {
	// Agents come and go under new ids.
	const mostKept = 50_000
	if b.offered == nil || len(b.offered) >= mostKept {
		b.offered = map[string]address{}
	}
	b.offered[offer.AgentID] = address{offer.AgentURL, offer.Host}
}

// finder returns a function that may wait for the master, and can be called from any goroutine.
func (b *addressBook) finder(ctx context.Context, master *framework.Scheduler, agentID string) func() (address, error) {
	const listLimit = 10 * time.Second
	if known := b.offered[agentID]; known.url != "" {
		return func() (address, error) { return known, nil }
	}
	if time.Since(b.listedAt) > agentReadGap {
		b.listedAt, b.list = time.Now(), sync.OnceValues(func() ([]framework.Agent, error) {
			ctx, cancel := context.WithTimeout(ctx, listLimit)
			defer cancel()
			return master.Agents(ctx)
		})
	}
	list := b.list
	return func() (address, error) {
		agents, err := list()
		if err != nil {
			return address{}, err
		}
		i := slices.IndexFunc(agents, func(agent framework.Agent) bool { return agent.ID == agentID })
		if i < 0 {
			return address{}, errors.New("the master does not list the agent")
		}
		return address{agents[i].URL, agents[i].Host}, nil
	}
}
