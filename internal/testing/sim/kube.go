package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Kube is a Kubernetes cluster: its API server, its scheduler and its kubelets.
type Kube struct {
	*Machines
	// QuotaFull refuses every new pod, and BadImage keeps every pod from starting.
	QuotaFull, BadImage bool
	// RaceNext has the owner's pods win so many of the coming races for a node.
	RaceNext int
	// LoseNext loses the replies to so many of the coming creates.
	LoseNext int
	// StopTime is how long a deleted pod's processes run on, and RemovalTime how long it is listed after that.
	StopTime, RemovalTime time.Duration

	downUntil time.Time
	// client is nil while the controller is down.
	client *kubeClient
}

// nodeState is what a watch shows of a node and of the owner's pods on it.
type nodeState struct {
	notReady, deleted bool
	// cordoned stands for an autoscaler's taint too. tainted is for any other that our pods do not tolerate.
	cordoned, tainted bool
	hasGuest          bool
}

func (n nodeState) isUp() bool         { return !n.notReady && !n.deleted }
func (n nodeState) isWantedBack() bool { return !n.deleted && (n.cordoned || n.tainted) }
func (n nodeState) takesPods() bool    { return n.isUp() && !n.isWantedBack() && !n.hasGuest }

// podState is what a watch shows of one of our pods.
type podState struct {
	task                     *Task
	bound, running, badImage bool
	// A disrupted pod was deleted by Kubernetes itself.
	deleting, disrupted bool
	// A pod that has ended with noRoom was refused by its kubelet. One that is gone is no longer listed.
	ended, noRoom, gone bool
}

// pod is named after its node, so a node has one at most.
type pod struct {
	podState
	shown podState
	// stopAt is set once the kubelet knows of the deletion.
	stopAt time.Time
}

// Outage ends the watches, and refuses every request for a while.
func (k *Kube) Outage(d time.Duration) {
	if until := k.sim.Now.Add(d); until.After(k.downUntil) {
		k.downUntil = until
	}
	if session := k.session(); session != nil {
		session.end()
	}
}

func (k *Kube) isDown() bool { return k.sim.Now.Before(k.downUntil) }

// ScheduleMaintenance cordons the host until the window is over, since Kubernetes gives no notice.
func (k *Kube) ScheduleMaintenance(h *Host, window grow.Window) {
	k.mark(h, &h.node.cordoned, window.Start.Add(window.Duration).Sub(k.sim.Now))
}

// Taint keeps our pods off the host for a while.
func (k *Kube) Taint(h *Host, d time.Duration) { k.mark(h, &h.node.tainted, d) }

// DeleteNode takes the host off the list for a while. Its pod is collected after a minute.
func (k *Kube) DeleteNode(h *Host, d time.Duration) {
	k.mark(h, &h.node.deleted, d)
	k.sim.After(time.Minute, func() {
		if h.node.deleted && h.pod != nil {
			h.pod.disrupted = true
			k.ForceDelete(h)
		}
	})
}

func (k *Kube) mark(h *Host, flag *bool, d time.Duration) {
	*flag = true
	k.follow(h)
	k.sim.After(d, func() { *flag = false; k.follow(h) })
}

// Preempt gives the host to a pod of the owner's for a while, whatever runs there.
func (k *Kube) Preempt(h *Host, d time.Duration) {
	if h.pod != nil && h.pod.bound {
		h.pod.deleting, h.pod.disrupted = true, true
	}
	h.HouseTenant(d)
}

// Delete is someone else's deletion of the host's pod.
func (k *Kube) Delete(h *Host) {
	if h.pod != nil {
		h.pod.deleting = true
		k.follow(h)
	}
}

// ForceDelete unlists the host's pod at once. Its processes live on until the kubelet notices.
// This is an operator's force, and the lender calls the task ended, so invariant 1 no longer covers its jobs.
func (k *Kube) ForceDelete(h *Host) {
	if p := h.pod; p != nil {
		p.deleting, p.task.lenderID, k.sim.judge.forced[p.task.ID] = true, "", true
		k.unlist(p)
	}
}

func (k *Kube) unlist(p *pod) {
	if h := p.task.Host; h.pod == p {
		p.gone, h.pod = true, nil
		k.showPod(p)
		k.follow(h)
	}
}

func (k *Kube) create(launch grow.Launch) (made *Task) {
	const raceTime = 20 * time.Second
	h := k.hostOf(launch.Task.MachineID)
	if k.QuotaFull || h.pod != nil {
		return nil
	}
	if k.RaceNext > 0 {
		k.RaceNext--
		k.sim.After(k.sim.upTo(2*k.sim.Latency), func() { h.HouseTenant(k.sim.upTo(raceTime)) })
	}
	h.pod = &pod{podState: podState{task: k.newTask(launch)}}
	k.showPod(h.pod)
	k.followIn(k.sim.delay(), h)
	return h.pod.task
}

// delete has the pod's UID as a precondition.
func (k *Kube) delete(task *Task) {
	if h := task.Host; h.pod != nil && h.pod.task == task && !h.pod.deleting {
		if h.task == task {
			k.sim.judge.killArrives(task)
		}
		k.Delete(h)
	}
}

func (k *Kube) hostChanged(h *Host, _ hostChange) { k.follow(h) }

func (k *Kube) failSetup(task *Task) {
	task.failedWhileAbsent = true
	k.follow(task.Host)
}

func (k *Kube) followIn(d time.Duration, h *Host) { k.sim.After(d, func() { k.follow(h) }) }

// follow has the scheduler and the kubelet take their next step on a host, and the watches tell of it.
func (k *Kube) follow(h *Host) {
	h.node.notReady, h.node.hasGuest = h.unreachable, h.TenantCPUs > 0
	switch p := h.pod; {
	case p != nil && !p.bound && p.deleting:
		k.unlist(p)
	case p != nil && !p.bound && h.node.takesPods():
		p.bound = true
		k.followIn(k.sim.delay(), h)
	case !h.cutOff:
		k.runKubelet(h)
	}
	if h.pod != nil {
		k.showPod(h.pod)
	}
	if session := k.session(); session != nil && h.node != h.shownNode {
		session.showNode(h)
	}
}

func (k *Kube) runKubelet(h *Host) {
	const orphanTime = 3 * time.Second
	p, task := h.pod, h.task
	if task != nil && (p == nil || p.task != task) {
		k.sim.After(orphanTime, func() {
			if h.task == task && !h.cutOff {
				k.vacate(task)
				k.follow(h)
			}
		})
		return
	}
	if p == nil || !p.bound {
		return
	}
	if p.deleting && p.stopAt.IsZero() {
		p.stopAt = k.sim.Now.Add(k.StopTime)
		k.followIn(k.StopTime, h)
	}
	isStopped := p.deleting && (task == nil || !k.sim.Now.Before(p.stopAt))
	switch {
	case isStopped || task != nil && task.failedWhileAbsent:
		if p.ended, p.running = true, false; task != nil {
			k.vacate(task)
		}
		if p.deleting {
			k.sim.After(k.RemovalTime+k.sim.delay(), func() { k.unlist(p) })
		}
	case p.running || p.ended:
	case h.node.hasGuest:
		p.ended, p.noRoom = true, true
	case k.BadImage:
		const pullRetry = 10 * time.Second
		p.badImage = true
		k.followIn(pullRetry, h)
	default:
		p.running, p.badImage = true, false
		k.occupy(p.task)
		h.runSetup()
	}
}

func (k *Kube) showPod(p *pod) {
	if session := k.session(); session != nil && p.podState != p.shown {
		session.showPod(p)
	}
}
