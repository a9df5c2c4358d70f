package lendertest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender"
)

const patience = time.Minute

// driver plays the controller.
type driver struct {
	*testing.T
	Cluster
	lender   lender.Lender
	lenderID string
	saved    atomic.Pointer[lender.Identity]
	tasks    int
	watched  []string

	// events is closed when the run ends.
	events chan grow.LenderEvent
	cancel context.CancelFunc
}

// connect starts a run from the saved identity.
func (d *driver) connect() {
	d.Helper()
	var state grow.State
	if saved := d.saved.Load(); saved != nil {
		if state.LenderID = saved.ID; saved.Accepted {
			state.Principal = &saved.Principal
		}
	}
	opened, err := d.Config.Open(lender.Options{
		State: state, Save: d.save,
		Status: func(context.Context) (grow.Status, error) { return grow.Status{}, nil },
		Notice: func(why heartbeat.Reason, detail string) { d.Logf("%s: %s", why, detail) },
		SetAlert: func(why heartbeat.Reason, cause error) {
			if cause != nil {
				d.Logf("%s: %v", why, cause)
			}
		},
	})
	if err != nil {
		d.Fatal(err)
	}
	ctx, cancel := context.WithCancel(d.Context())
	events := make(chan grow.LenderEvent)
	go func() {
		defer close(events)
		if err := opened.Run(ctx, func(event grow.LenderEvent) { events <- event }); err != nil {
			d.Errorf("the run ended with %v", err)
		}
	}()
	d.lender, d.events, d.cancel = opened, events, cancel
	d.Cleanup(d.stop)
	d.lenderID = await[grow.Connected](d).LenderID
	if saved := d.saved.Load(); saved == nil || saved.ID != d.lenderID || !saved.Accepted {
		d.Fatalf("connected as %q, but saved %+v", d.lenderID, saved)
	}
}

func (d *driver) save(_ context.Context, identity lender.Identity) <-chan error {
	d.saved.Store(&identity)
	outcome := make(chan error)
	close(outcome)
	return outcome
}

func (d *driver) stop() {
	d.cancel()
	d.awaitEnd()
}

func (d *driver) awaitEnd() {
	d.Helper()
	for ended := false; !ended; {
		ended = d.next("the end of the run") == nil
	}
}

func (d *driver) reconnect() {
	d.Helper()
	d.Interrupt()
	await[grow.Disconnected](d)
	if id := await[grow.Connected](d).LenderID; id != d.lenderID {
		d.Errorf("the id went from %q to %q", d.lenderID, id)
	}
}

// next returns nil once the run has ended.
func (d *driver) next(awaited string) grow.LenderEvent {
	d.Helper()
	select {
	case event := <-d.events:
		return event
	case <-time.After(patience):
		d.Fatalf("waited %s for %s", patience, awaited)
		return nil
	}
}

// await passes over other events, and shows them to the watchers.
func await[Event grow.LenderEvent](d *driver, watchers ...func(grow.LenderEvent)) (wanted Event) {
	d.Helper()
	for {
		event := d.next(fmt.Sprintf("%T", wanted))
		if found, ok := event.(Event); ok {
			return found
		}
		if event == nil {
			d.Fatalf("the run ended before %T", wanted)
		}
		for _, watch := range watchers {
			watch(event)
		}
	}
}

func (d *driver) apply(plan grow.LenderPlan) {
	plan.WatchRoom = d.watched
	d.lender.Apply(plan)
}

func (d *driver) watchRoom(pools ...string) {
	d.watched = pools
	d.apply(grow.LenderPlan{})
}

// awaitRoom waits to hear that so many of the one machine are free.
func (d *driver) awaitRoom(free int, watchers ...func(grow.LenderEvent)) {
	d.Helper()
	want := []grow.Room{{Pool: d.Want.Pool, Total: 1, Free: free}}
	for told := false; !told; {
		rooms := await[grow.RoomChanged](d, watchers...).Pools
		d.Logf("the room is %+v", rooms)
		told = slices.Equal(rooms, want)
	}
}

func (d *driver) listTasks(watch func(grow.LenderEvent)) {
	d.Helper()
	d.apply(grow.LenderPlan{ListTasks: true})
	await[grow.TasksListed](d, watch)
}

func (d *driver) awaitOffer() grow.Offer {
	d.Helper()
	want := d.Want
	want.Afresh = true
	d.apply(grow.LenderPlan{Wanted: []grow.Want{want}})
	return await[grow.Offered](d).Offers[0]
}

func (d *driver) decline(offer grow.Offer) {
	d.apply(grow.LenderPlan{Declines: []grow.Decline{{OfferIDs: []string{offer.ID}, Reason: grow.ReasonNotNeeded, For: time.Hour}}})
}

// newTask has an id of the form that the core gives.
func (d *driver) newTask(machineID string) grow.Task {
	d.tasks++
	return grow.Task{ID: fmt.Sprintf("%s.%s.%dc.%d", d.Want.Pool, d.Host, d.Cores, d.tasks), MachineID: machineID}
}

func (d *driver) launch(offer grow.Offer) grow.Task {
	task := d.newTask(offer.MachineID)
	d.apply(grow.LenderPlan{Launches: []grow.Launch{{Task: task, Pool: d.Want.Pool, Host: offer.Host, OfferID: offer.ID}}})
	return task
}

func (d *driver) borrow() grow.Task {
	d.Helper()
	task := d.launch(d.awaitOffer())
	d.awaitRunning(task)
	return task
}

// awaitStatus returns the task's first change to a status other than those to pass over.
func (d *driver) awaitStatus(task grow.Task, passOver ...grow.TaskStatus) grow.TaskChanged {
	d.Helper()
	for {
		if change := await[grow.TaskChanged](d); change.Task.ID == task.ID && !slices.Contains(passOver, change.Status) {
			return change
		}
	}
}

func (d *driver) awaitRunning(task grow.Task) {
	d.Helper()
	if change := d.awaitStatus(task, grow.TaskPending); change.Status != grow.TaskRunning || change.Task != task {
		d.Fatalf("got %+v, want %+v to run", change, task)
	}
}

// isOutput accepts an error that names the host, if the machine cannot be asked.
func (d *driver) isOutput(answer grow.TaskOutput, task grow.Task) bool {
	if d.Output == "" {
		return answer.Task == task && answer.Err != nil && strings.Contains(answer.Err.Error(), d.Host)
	}
	return answer.Task == task && answer.Err == nil && strings.HasSuffix(answer.Text, d.Output) && len(answer.Text) <= grow.LongestOutput
}

// awaitOutput asks again, since a task that runs may not have written yet.
func (d *driver) awaitOutput(task grow.Task) {
	d.Helper()
	for deadline := time.Now().Add(patience); ; {
		d.apply(grow.LenderPlan{ReadOutput: []grow.Task{task}})
		answer := await[grow.TaskOutput](d)
		if d.isOutput(answer, task) {
			return
		}
		if answer.Err != nil || time.Now().After(deadline) {
			d.Fatalf("got %+v, want an output that ends in %q", answer, d.Output)
		}
	}
}

func (d *driver) wantEnd(task grow.Task, allowed ...grow.TaskStatus) {
	d.Helper()
	if change := d.awaitStatus(task, grow.TaskPending, grow.TaskRunning); !slices.Contains(allowed, change.Status) {
		d.Errorf("got %+v, want one of %v", change, allowed)
	}
}
