// Package lendertest holds any lender to what the controller and the core expect of it.
package lendertest

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// Cluster is a fresh one with a single free machine.
type Cluster struct {
	// Config has the pool that Want names, which the machine suits, and whose setup runs until it is killed.
	Config lender.Config
	Want   grow.Want
	Host   string
	Cores  int
	// Output is what the setup writes last. It is empty if the machine cannot be asked for that.
	Output string
	// Interrupt breaks the lender's connection once, and leaves its tasks running.
	Interrupt func()
}

// Run tests the contract, with a cluster from start for each part.
func Run(t *testing.T, start func(*testing.T) Cluster) {
	t.Helper()
	for name, test := range map[string]func(*driver){
		"nothing is offered until it is wanted":  offersFollowWants,
		"a task runs until it is killed":         taskRunsUntilKilled,
		"a launch on a void offer is lost":       voidOfferLosesLaunch,
		"held tasks are told after a reconnect":  heldTasksAreTold,
		"a restart lists the tasks that it lost": restartListsTasks,
		"the room is told while it is watched":   roomIsTold,
		"the room is told after a reconnect":     roomIsToldAgain,
		"output is told, also after a restart":   outputIsTold,
		"each request for output has one answer": outputIsAnsweredOnce,
		"Leave ends the run":                     leaveEndsRun,
		"Apply does not block":                   applyDoesNotBlock,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := &driver{T: t, Cluster: start(t)}
			d.connect()
			test(d)
		})
	}
}

func offersFollowWants(d *driver) {
	d.listTasks(func(event grow.LenderEvent) {
		switch event.(type) {
		case grow.Offered, grow.RoomChanged:
			d.Errorf("before any want or watch: %+v", event)
		}
	})
	first := d.awaitOffer()
	if first.Host != d.Host || first.Cores != d.Cores || first.MachineID == "" || first.Role != d.Want.Role || first.Unfit != "" {
		d.Errorf("the offer is %+v, want all %d cores of %s", first, d.Cores, d.Host)
	}
	d.decline(first)
	if again := d.awaitOffer(); again.MachineID != first.MachineID || again.ID == first.ID {
		d.Errorf("after %+v was declined and wanted afresh, the offer is %+v", first, again)
	}
}

func taskRunsUntilKilled(d *driver) {
	task := d.borrow()
	d.apply(grow.LenderPlan{Kills: []grow.Task{task}})
	d.wantEnd(task, grow.TaskKilled)
	if offer := d.awaitOffer(); offer.MachineID != task.MachineID {
		d.Errorf("after the end of %+v, the offer is %+v", task, offer)
	}
}

func voidOfferLosesLaunch(d *driver) {
	declined := d.awaitOffer()
	d.decline(declined)
	d.wantEnd(d.launch(declined), grow.TaskLost, grow.TaskRefused)

	outdated := d.awaitOffer()
	d.reconnect()
	d.wantEnd(d.launch(outdated), grow.TaskLost, grow.TaskRefused)
}

func heldTasksAreTold(d *driver) {
	running := d.borrow()
	d.reconnect()
	d.apply(grow.LenderPlan{Held: []grow.Task{running}})
	d.awaitRunning(running)

	d.reconnect()
	gone := d.newTask(running.MachineID)
	d.apply(grow.LenderPlan{Held: []grow.Task{gone}})
	d.wantEnd(gone, grow.TaskLost, grow.TaskUnknown)
}

func restartListsTasks(d *driver) {
	task := d.borrow()
	before := d.lenderID
	d.stop()
	if d.connect(); d.lenderID != before || d.lender.ID() != before {
		d.Errorf("the id was %q, and is now %q, opened as %q", before, d.lenderID, d.lender.ID())
	}
	told := false
	d.listTasks(func(event grow.LenderEvent) {
		change, ok := event.(grow.TaskChanged)
		told = told || ok && change.Task == task && change.Status == grow.TaskRunning
	})
	if !told {
		d.Errorf("the list ended without %+v", task)
	}
}

func roomIsTold(d *driver) {
	d.watchRoom(d.Want.Pool, "unheard-of")
	d.awaitRoom(1, func(event grow.LenderEvent) {
		if _, offered := event.(grow.Offered); offered {
			d.Errorf("to learn the room: %+v", event)
		}
	})
	// The core forgets what it does not watch, however briefly.
	d.watchRoom()
	d.watchRoom(d.Want.Pool)
	d.awaitRoom(1)

	task := d.launch(d.awaitOffer())
	d.awaitRoom(0)
	d.apply(grow.LenderPlan{Kills: []grow.Task{task}})
	d.awaitRoom(1)
}

func roomIsToldAgain(d *driver) {
	d.watchRoom(d.Want.Pool)
	d.awaitRoom(1)
	d.reconnect()
	d.watchRoom(d.Want.Pool)
	d.awaitRoom(1)
}

func outputIsTold(d *driver) {
	task := d.borrow()
	d.awaitOutput(task)
	d.stop()
	d.connect()
	d.awaitOutput(task)

	d.apply(grow.LenderPlan{Kills: []grow.Task{task}, ReadOutput: []grow.Task{task}})
	var ended, answered bool
	for !ended || !answered {
		switch event := d.next("the task's end and its output").(type) {
		case grow.TaskChanged:
			ended = ended || event.Status == grow.TaskKilled
		case grow.TaskOutput:
			if answered = true; !d.isOutput(event, task) {
				d.Errorf("asked for with the kill, the output is %+v", event)
			}
		case nil:
			d.Fatal("the run ended")
		}
	}
}

// outputIsAnsweredOnce asks about tasks that never were, and breaks the connection meanwhile.
func outputIsAnsweredOnce(d *driver) {
	open := map[grow.Task]bool{}
	for range 1000 {
		task := d.newTask("none")
		open[task] = true
		d.apply(grow.LenderPlan{ReadOutput: []grow.Task{task}})
	}
	d.Interrupt()
	take := func(event grow.LenderEvent) {
		if answer, ok := event.(grow.TaskOutput); ok {
			if !open[answer.Task] || answer.Err == nil {
				d.Fatalf("an answer too many, or one without a cause: %+v", answer)
			}
			delete(open, answer.Task)
		}
	}
	await[grow.Connected](d, take)
	for len(open) > 0 {
		take(await[grow.TaskOutput](d))
	}
	d.listTasks(take)
}

func leaveEndsRun(d *driver) {
	// The core repeats it in every plan.
	d.apply(grow.LenderPlan{Leave: true})
	d.apply(grow.LenderPlan{Leave: true})
	d.awaitEnd()
	if _, err := d.lender.AuditTeardown(d.Context()); err != nil {
		d.Errorf("the audit after leaving: %v", err)
	}
}

// applyDoesNotBlock reads no event, as a busy controller would not.
func applyDoesNotBlock(d *driver) {
	applied := make(chan struct{})
	go func() {
		defer close(applied)
		for range 20_000 {
			d.launch(grow.Offer{ID: "void", MachineID: "none", Host: d.Host})
		}
	}()
	select {
	case <-applied:
	case <-time.After(patience):
		d.Fatal("Apply waits for the events to be read")
	}
}
