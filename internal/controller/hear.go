package controller

import (
	"context"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// hear passes one event from Mesos to the core.
func (t *term) hear(ctx context.Context, event framework.Event, now time.Time) {
	switch event := event.(type) {
	case framework.Subscribed:
		t.keepRegistration(ctx, event.FrameworkID)
		select {
		case t.subscribed <- struct{}{}:
		default:
		}
	case framework.Removed:
		t.controller.notice(frameworkRemoved, "its id was "+event.FrameworkID)
		if loss := lossByRemoval(event.FrameworkID, t.core.Status().Nodes); loss != nil {
			t.controller.SetAlert(frameworkRemoved, loss)
		}
	}
	t.negotiator.Handle(event, now)
}

// master makes the negotiator's calls.
type master struct {
	*framework.Scheduler
	t   *term
	ctx context.Context
}

func (m master) Launch(offers []framework.Offer, launch grow.Launch) {
	setup := m.t.setups[launch.Pool]
	m.Scheduler.Launch(offers, framework.Task{
		ID: launch.Task.ID, Name: "hpcpool " + launch.Pool + " " + launch.Host,
		Command: setup.Command, LeaveCPUs: setup.LeaveCPUs, KillGrace: setup.KillGrace,
	})
}

func (m master) ListAgents() {
	m.t.beside(m.ctx, func(ctx context.Context) func(time.Time) {
		agents, err := m.Agents(ctx)
		return func(now time.Time) { m.t.negotiator.AgentsListed(agents, err, now) }
	})
}
