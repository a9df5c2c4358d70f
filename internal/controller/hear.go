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
		clear(t.offers)
		t.core.Subscribed(event.FrameworkID, now)
		t.keepRegistration(ctx, event.FrameworkID)
		select {
		case t.subscribed <- struct{}{}:
		default:
		}
	case framework.Disconnected:
		clear(t.offers)
		t.core.Disconnected(event.Err, now)
	case framework.Removed:
		t.controller.notice(frameworkRemoved, "its id was "+event.FrameworkID)
		if loss := lossByRemoval(event.FrameworkID, t.core.Status().Nodes); loss != nil {
			t.controller.SetAlert(frameworkRemoved, loss)
		}
	case framework.Offers:
		offers := make([]grow.Offer, len(event.Offers))
		for i, offer := range event.Offers {
			t.offers[offer.ID], offers[i] = offer, CoreOffer(offer)
		}
		t.core.Offered(offers, now)
	case framework.Rescinded:
		delete(t.offers, event.OfferID)
		t.core.Rescinded(event.OfferID, now)
	case framework.InverseOffers:
		offers := make([]grow.InverseOffer, len(event.Offers))
		for i, offer := range event.Offers {
			offers[i] = grow.InverseOffer{ID: offer.ID, AgentID: offer.AgentID, Window: grow.Window(offer.Window)}
		}
		t.core.AskedBack(offers, now)
	case framework.Update:
		t.core.Updated(coreUpdate(event), now)
	case framework.CallFailed:
		t.controller.notice("call-failed", event.Call+": "+event.Err.Error())
	}
}

// CoreOffer puts an offer in the decision core's terms.
func CoreOffer(offer framework.Offer) grow.Offer {
	attributes := make([]grow.Attribute, len(offer.Attributes))
	for i, attribute := range offer.Attributes {
		attributes[i] = grow.Attribute(attribute)
	}
	return grow.Offer{
		ID: offer.ID, AgentID: offer.AgentID, Host: offer.Host, Role: offer.Role,
		CPUs: offer.Resources.CPUs, MemoryMB: offer.Resources.MemoryMB, GPUs: offer.Resources.GPUs,
		Attributes: attributes, Maintenance: (*grow.Window)(offer.Maintenance),
	}
}

func coreUpdate(update framework.Update) grow.Update {
	message := string(update.State)
	if update.Message != "" {
		message += ": " + withExitMeaning(update.Message)
	}
	return grow.Update{Task: grow.Task{ID: update.TaskID, AgentID: update.AgentID}, Status: taskStatus(update), Message: message}
}

func taskStatus(update framework.Update) grow.TaskStatus {
	switch update.State {
	case framework.TaskStaging, framework.TaskStarting:
		return grow.TaskPending
	case framework.TaskRunning, framework.TaskKilling:
		return grow.TaskRunning
	case framework.TaskFinished, framework.TaskFailed, framework.TaskError:
		return grow.TaskFailed
	case framework.TaskKilled:
		return grow.TaskKilled
	case framework.TaskDropped:
		// This is how an agent reports, for one, a user that it does not have.
		if update.Reason == "REASON_EXECUTOR_TERMINATED" {
			return grow.TaskFailed
		}
		return grow.TaskLost
	case framework.TaskLost, framework.TaskGone, framework.TaskGoneByOperator:
		return grow.TaskLost
	case framework.TaskUnknown:
		return grow.TaskUnknown
	default:
		// A state that we do not know must not be taken for the task's end.
		return grow.TaskUnreachable
	}
}

func taskRefs(tasks []grow.Task) []framework.TaskRef {
	refs := make([]framework.TaskRef, len(tasks))
	for i, task := range tasks {
		refs[i] = framework.TaskRef{TaskID: task.ID, AgentID: task.AgentID}
	}
	return refs
}
