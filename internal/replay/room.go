package replay

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// room follows what the owner and the pool leave of the lender's machines.
type room struct {
	watched bool
	// told is zero if the core is owed a word.
	told grow.Room
	// lacked is in node-seconds.
	lacked float64
	// cutShort is set if the last stretch of time ended for a change of the room.
	cutShort bool
}

func (r *room) watch(on bool) {
	if r.watched = on; !on {
		r.told = grow.Room{}
	}
}

// roomBeside is the room while the owner needs that many machines.
func (w *world) roomBeside(needed int) grow.Room {
	free := w.machines() - needed - w.lender.held
	return grow.Room{Pool: w.pool.Name, Total: w.machines(), Free: max(free, 0), OwnerWaits: free < 0}
}

func (w *world) reportRoom() {
	if !w.room.watched {
		return
	}
	needed, _ := w.Owner.at(w.now)
	if now := w.roomBeside(needed); now != w.room.told {
		w.room.told = now
		w.tell(grow.RoomChanged{Pools: []grow.Room{now}})
	}
}

// passRoom adds up what the owner lacks until next, or until a change that the core must hear of, and returns that time.
func (w *world) passRoom(next time.Duration) time.Duration {
	r, idle := &w.room, w.head.idleNodes
	r.cutShort = false
	for at := w.now; at < next && idle > 0; {
		needed, until := w.Owner.at(at)
		if r.cutShort = at > w.now && r.watched && w.roomBeside(needed) != r.told; r.cutShort {
			return at
		}
		until = min(until, next)
		short := max(0, needed+w.lender.held-w.machines())
		r.lacked += float64(float64(min(idle, short)) * (until - at).Seconds())
		at = until
	}
	return next
}
