/*
 * One node's life until its task ends, under the rules and the names of grow and heartbeat.
 * docs/testing.md says what is assumed and left out.
 *
 * There are no clocks. Any step that is allowed may come next, or be put off.
 */

mtype = {
	Provisioning, Running, Draining, Closing, Closed, /* states; Draining is a phase too */
	Offline, Online,                                  /* phases */
	Resume, Drain,                                    /* orders */
	Alive, Ended                                      /* the task */
};
#define None    0
#define Missing 0

typedef Record { mtype State; bool WasInService, Resuming, TaskEnded, Cancellable }
typedef Entry  { mtype Phase; bool Busy }

/* The world. */
Record saved;
mtype task;
bool launching, killing; /* calls on their way to the lender */
mtype sent, late;        /* orders on their way to the head; nobody waits for the late one */
Entry head, shown;       /* the truth, and what a read gets */
bool stale, lied;
bool calm;               /* the faults, new jobs and the demand have stopped for good */

/* The controller, all of which a crash wipes. */
Record n;
Entry entry;
bool unsent, underWay;
bool wasRead;     /* !ReadAt().IsZero() */
bool afterRead;   /* WasReadSince(lastChange) */
bool confirmed;   /* WasReadSince(confirmedAt) */
bool steadyFirst; /* SteadyClock().Before(Since), while closing */
bool settled;     /* the settle time has passed since resumedAt and restoredAt */
byte looks;       /* the reads that were asked for after that, up to 2 */

#define InService(e) (e.Phase == Online || e.Phase == Draining)
#define Saved (saved.State == n.State && saved.WasInService == n.WasInService && saved.Resuming == n.Resuming && \
               saved.TaskEnded == n.TaskEnded && saved.Cancellable == n.Cancellable)
#define isStaying (n.State == Provisioning || n.State == Running)
#define mayLaunch (unsent && Saved)
#define mayOrder  (afterRead && Saved)

/* evidence.go: never-joined or drained, and for how long that must last. */
#define grounds    (wasRead && !entry.Busy && (!n.WasInService || entry.Phase == Offline))
#define isVerdict  (grounds && confirmed && (looks == 2 || !n.WasInService))

#ifdef INVARIANT_2
ltl returned { [] (calm -> <> (task != Alive && !launching)) }
#endif

inline copy(to, from) {
	to.State = from.State; to.WasInService = from.WasInService; to.Resuming = from.Resuming;
	to.TaskEnded = from.TaskEnded; to.Cancellable = from.Cancellable
}
inline set(e, phase, busy) { e.Phase = phase; e.Busy = busy }
inline order(what) { sent = what; underWay = true; afterRead = false }
inline unsettle() { settled = false; looks = 0 }
inline move(next) {
	n.State = next; n.Cancellable = false;
	afterRead = false; steadyFirst = (next == Closing)
}

/* observe.go, and Observe in heartbeat/node.go. */
inline observe(phase, busy) {
	confirmed = wasRead && entry.Phase == phase && entry.Busy == busy;
	steadyFirst = steadyFirst && confirmed;
	set(entry, phase, busy);
	wasRead = true; afterRead = !underWay; looks = (settled -> (looks > 0) + 1 : 0);
	n.WasInService = n.WasInService || InService(entry) || entry.Busy;
	n.Resuming = n.Resuming && !(afterRead && entry.Phase == Online)
}
#define readIsNews !(confirmed && entry.Phase == shown.Phase && entry.Busy == shown.Busy && \
                     afterRead == !underWay && (looks == 2 || !settled))

inline publish() { if :: !stale -> set(shown, head.Phase, head.Busy) :: else fi }
inline land(what) {
	if
	:: what == Resume && head.Phase != Missing -> head.Phase = Online
	:: what == Drain && head.Phase == Online && head.Busy -> head.Phase = Draining
	:: what == Drain && head.Phase == Online -> head.Phase = Offline /* some heads say so even under a job */
	:: else
	fi;
	what = None; publish()
}

active proctype life() {
	do
#ifdef INVARIANT_2
	:: (launching || task == Alive) && saved.State == None -> assert(saved.State != None)
	:: atomic { !calm && !stale -> calm = true }
#endif

	/* provisioning.go and running.go */
	:: atomic { !calm && n.State == None -> move(Provisioning); unsent = true }
	:: atomic { mayLaunch -> unsent = false; launching = true }
	:: atomic { n.State == Provisioning && !unsent && afterRead && entry.Phase == Online -> move(Running) }
	:: atomic { n.State == Provisioning && !unsent && mayOrder && entry.Phase == Offline && !n.WasInService ->
		n.WasInService = true; n.Resuming = true }
	:: atomic { isStaying && n.Resuming && mayOrder && (entry.Phase == Offline || entry.Phase == Draining) -> order(Resume); unsettle() }

	/* depart and cancelDrain in moves.go. A timeout, a limit or an operator can ask at any moment. */
	:: atomic { isStaying && !unsent -> move(Draining) }
	:: atomic { n.State == Running -> move(Draining); n.Cancellable = true }
	:: atomic { !calm && n.Cancellable -> move(Running); n.WasInService = true; n.Resuming = true }

	/* draining.go */
	:: atomic { n.State == Draining && mayOrder && entry.Phase == Online -> order(Drain) }
	:: atomic { n.State == Draining && afterRead && isVerdict -> move(Closing) }

	/* closing.go */
	:: atomic { n.State == Closing && !n.TaskEnded && wasRead && !grounds -> move(Draining) }
	:: atomic { n.State == Closing && !n.TaskEnded && Saved && !killing && (isVerdict || grounds && steadyFirst) ->
		killing = true }
	:: atomic { n.State == Closing && n.TaskEnded && afterRead -> move(Closed) }

	/* followTask in tasks.go. The lender may call a task lost that lives, and then take that back. */
	:: atomic { n.State != None && !unsent && !n.TaskEnded && (task == None || !calm) ->
		n.TaskEnded = true;
		if :: n.State != Closing -> move(Closing) :: else fi }
	:: atomic { n.TaskEnded && task == Alive ->
		n.TaskEnded = false; move(Draining) }

	/* A save, and a crash, after which an order under way is a late one. */
	:: atomic { !Saved -> copy(saved, n) }
	:: atomic { !calm && (sent == None || late == None) ->
		copy(n, saved); set(entry, Missing, false); unsent = false; underWay = false; wasRead = false;
		afterRead = false; confirmed = false; steadyFirst = false; unsettle();
		if :: sent != None -> late = sent; sent = None :: else fi }

	/* Reads. One that would change nothing is left out, so that no run can consist of those. */
	:: atomic { n.State != None && readIsNews -> observe(shown.Phase, shown.Busy) }
	:: atomic { !calm && !lied && n.State != None ->
		if
		:: observe(Missing, false)
		:: observe(Offline, false)  :: observe(Offline, true)
		:: observe(Online, false)   :: observe(Online, true)
		:: observe(Draining, false) :: observe(Draining, true)
		fi;
		lied = true }
	:: atomic { !calm && !stale -> stale = true }
	:: atomic { stale -> stale = false; publish() }

	/* Orders. Whatever a call returns, its order may have landed, be lost, or land later. */
	:: atomic { sent != None -> land(sent) }
	:: atomic { late != None -> land(late) }
	:: atomic { !calm && sent != None -> sent = None }
	:: atomic { !calm && late != None -> late = None }
	:: atomic { !calm && sent != None && late == None -> late = sent; sent = None }
	:: atomic { underWay && sent == None -> underWay = false }
	/* Within the settle time, a resume has landed or is lost, and the head shows which. */
	:: atomic { n.WasInService && !settled && !underWay && late != Resume && !stale -> settled = true }

	/* The lender. */
	:: atomic { !calm && launching -> launching = false }
	:: atomic { !calm && killing -> killing = false }
	:: atomic { launching -> launching = false; task = Alive }
	:: atomic { killing && task == Alive -> assert(!head.Busy); task = Ended; break } /* invariant 1 */

	/* The machine and its jobs. */
	:: atomic { task == Alive && head.Phase == Missing -> head.Phase = Offline; publish() }
	:: atomic { !calm && head.Phase == Online && !head.Busy -> head.Busy = true; publish() }
	:: atomic { head.Busy -> set(head, (head.Phase == Draining -> Offline : head.Phase), false); publish() }
	od
}
