package sim

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// seenTask follows one of our pods from its launch until it is gone.
type seenTask struct {
	grow.Task
	pool string
	node *seenNode
	// pod is zero until the watch has shown it.
	pod                       podState
	started, recalled, killed bool
	told                      grow.TaskStatus
	// verdict is set once the pod has to go, and is told when it has ended.
	verdict               grow.TaskChanged
	firstSeen, nextDelete time.Time
}

func (t *seenTask) isShown() bool { return t.pod.task != nil }

func (t *seenTask) condemn(status grow.TaskStatus, message string) {
	if t.verdict.Status == "" {
		t.verdict = grow.TaskChanged{Task: t.Task, Status: status, Message: message}
	}
}

func (s *kubeSession) firstTask(matches func(*seenTask) bool) *seenTask {
	if i := slices.IndexFunc(s.tasks, matches); i >= 0 {
		return s.tasks[i]
	}
	return nil
}

func (s *kubeSession) task(id string) *seenTask {
	return s.firstTask(func(t *seenTask) bool { return t.ID == id })
}

func (s *kubeSession) taskOn(n *seenNode) *seenTask {
	return s.firstTask(func(t *seenTask) bool { return t.node == n })
}

func (s *kubeSession) observePod(pod podState) {
	t := s.task(pod.task.ID)
	if t == nil {
		h := pod.task.Host
		t = &seenTask{Task: grow.Task{ID: pod.task.ID, MachineID: h.machineID}, pool: pod.task.Pool, node: s.nodeOf(h), started: pod.running}
		s.tasks = append(s.tasks, t)
	}
	if !t.isShown() {
		t.firstSeen = s.sim.Now
	}
	if holds := func(p podState) bool { return p.bound && !p.ended && !p.gone }; holds(pod) != holds(t.pod) {
		s.withdraw(t.node)
	}
	if t.pod = pod; pod.running && !pod.deleting {
		t.verdict = grow.TaskChanged{}
	}
}

func (s *kubeSession) launch(launch grow.Launch) {
	n := s.answer(launch.OfferID)
	if n == nil || !s.mayTry(launch.Pool) {
		s.report(grow.TaskChanged{Task: launch.Task, Status: grow.TaskRefused, Message: "the node changed, or the pool tries one pod at a time"})
		return
	}
	s.tried(launch.Pool)
	t := &seenTask{Task: launch.Task, pool: launch.Pool, node: n}
	s.tasks = append(s.tasks, t)
	s.sim.After(s.sim.delay(), func() {
		switch {
		case s.isDown():
			s.end()
		case s.LoseNext > 0 || s.sim.chance(s.LossRate/2):
			s.LoseNext = max(0, s.LoseNext-1)
			s.loseReply(launch)
		case s.create(launch) == nil:
			isQuota := s.QuotaFull
			s.sim.After(s.sim.delay(), s.input(func() { s.notCreated(t, isQuota) }))
		}
	})
}

// loseReply leaves a create in doubt, which ends the session. The pod is made now, never, or even after the next list.
func (s *kubeSession) loseReply(launch grow.Launch) {
	const latest = 10 * time.Second
	s.end()
	switch s.sim.random.IntN(3) {
	case 0:
		s.create(launch)
	case 1:
		s.sim.After(s.sim.upTo(latest), func() {
			if task := s.create(launch); task != nil {
				task.cameLate = true
			}
		})
	}
}

func (s *kubeSession) notCreated(t *seenTask, isQuota bool) {
	message := "a pod of that name exists"
	if isQuota {
		message = "exceeded quota"
		s.refuse(t)
	} else {
		t.node.restsUntil = s.sim.Now.Add(raceRest)
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(other *seenTask) bool { return other == t })
	s.report(grow.TaskChanged{Task: t.Task, Status: grow.TaskRefused, Message: message})
}

// kill does nothing to a pod that has not shown yet, since the core repeats it.
func (s *kubeSession) kill(which grow.Task) {
	switch t := s.task(which.ID); {
	case t == nil:
		s.report(grow.TaskChanged{Task: which, Status: grow.TaskLost, Message: "its pod is gone"})
	case t.isShown():
		// One try for each, since the core may take the kill back.
		t.killed = true
		s.requestDelete(t, false)
	}
}

// settleTasks tells the core what has changed, and deletes the pods that have to go.
func (s *kubeSession) settleTasks() {
	var recalls []grow.Recall
	for _, t := range s.tasks {
		if !t.isShown() {
			continue
		}
		if t.verdict.Status == "" {
			s.judgePod(t)
		}
		s.tell(t)
		switch now := s.sim.Now; {
		case t.verdict.Status != "":
			s.deleteUntilDone(t)
		case !t.recalled && !t.killed && (t.pod.deleting || t.node.state.isWantedBack()):
			t.recalled = true
			recalls = append(recalls, grow.Recall{ID: t.ID, MachineID: t.MachineID, Window: grow.Window{Start: now}, Until: now.AddDate(1, 0, 0)})
		}
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(t *seenTask) bool { return t.pod.gone })
	if recalls != nil {
		s.report(grow.Recalled{Recalls: recalls})
	}
}

// judgePod condemns a pod that has ended, or will never start.
func (s *kubeSession) judgePod(t *seenTask) {
	const unschedulableLimit = 15 * time.Second
	pod, node := t.pod, t.node
	switch isDeleted := pod.gone || pod.ended && pod.deleting; {
	case isDeleted && t.killed:
		t.condemn(grow.TaskKilled, "its pod was deleted, as hpcpool asked")
	case !pod.bound && (isDeleted || !node.state.takesPods()):
		t.condemn(grow.TaskRefused, "the node was no longer free")
	case !pod.bound:
		deadline := t.firstSeen.Add(unschedulableLimit)
		if s.wakeAt(deadline); s.reached(deadline) {
			s.refuse(t)
			t.condemn(grow.TaskRefused, "its pod did not get the node")
		}
	case isDeleted && !node.state.isUp():
		t.condemn(grow.TaskLost, "its pod was deleted while its node was away")
	case isDeleted:
		if !pod.ended {
			node.restsUntil = s.sim.Now.Add(raceRest)
		}
		t.condemn(grow.TaskKilled, "someone deleted its pod")
	case pod.deleting:
	case pod.noRoom:
		node.restsUntil = s.sim.Now.Add(raceRest)
		t.condemn(grow.TaskRefused, "its kubelet had no room")
	case pod.ended:
		// The core is left time to ask for its log.
		t.nextDelete = s.sim.Now.Add(raceRest)
		t.condemn(grow.TaskFailed, "the setup exited with status 1")
	case pod.badImage:
		s.refuse(t)
		t.condemn(grow.TaskRefused, "the image cannot be pulled")
	}
}

func (s *kubeSession) tell(t *seenTask) {
	change := grow.TaskChanged{Task: t.Task, Status: grow.TaskPending}
	switch {
	case t.verdict.Status != "" && (t.pod.gone || t.pod.ended):
		change = t.verdict
	case t.pod.bound && !t.node.state.isUp():
		if t.told == "" && !t.pod.deleting {
			// The core adopts only a task that it has heard to be alive.
			s.report(change)
		}
		change.Status = grow.TaskUnreachable
	case t.pod.running:
		change.Status, t.node.misses = grow.TaskRunning, 0
		if !t.started && s.refusals[t.pool] != nil {
			delete(s.refusals, t.pool)
			s.askAfresh()
		}
		t.started = true
	}
	if change.Status != t.told {
		t.told = change.Status
		s.report(change)
	}
}

func (s *kubeSession) deleteUntilDone(t *seenTask) {
	const retry = 5 * time.Second
	if t.pod.deleting || t.pod.gone {
		return
	}
	if s.reached(t.nextDelete) {
		t.nextDelete = s.sim.Now.Add(retry)
		s.requestDelete(t, true)
	}
	s.wakeAt(t.nextDelete)
}

func (s *kubeSession) requestDelete(t *seenTask, onlyAsSeen bool) {
	seen := t.pod
	s.sim.After(s.sim.delay(), func() {
		pod := seen.task.Host.pod
		if !s.isDown() && !s.sim.chance(s.LossRate) && (!onlyAsSeen || pod != nil && pod.podState == seen) {
			s.delete(seen.task)
		}
	})
}
