package grow

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// An idle node stays past the idle timeout only while that costs the lender's owner nothing.

// Warmth says whether a pool keeps idle nodes past the idle timeout now.
type Warmth struct {
	Warm bool
	// Because gives the lender's room. It is empty unless the pool has idle nodes that it might keep.
	Because string
}

// idleTimeout is the one that holds now.
func (p *pool) idleTimeout() time.Duration {
	if p.warm {
		return max(p.KeepWarm, p.IdleTimeout)
	}
	return p.IdleTimeout
}

func (p *pool) watchesRoom() bool { return p.KeepWarm > 0 && p.counts.readyIdle > 0 }

// needed is one machine at least, since an owner who has none free may be waiting unseen.
func (h Headroom) needed(room Room) int {
	return max(1, h.Machines, int(math.Ceil(h.Percent*float64(room.Total)/100-1e-9)))
}

func (v *lenderView) roomFor(p *pool) (room Room, known bool) {
	if i := slices.IndexFunc(v.room, func(r Room) bool { return r.Pool == p.Name }); i >= 0 && p.watchesRoom() {
		return v.room[i], true
	}
	return Room{}, false
}

func (v *lenderView) hasRoomFor(p *pool) bool {
	room, known := v.roomFor(p)
	return known && !room.OwnerWaits && room.Free >= p.Headroom.needed(room)
}

func (v *lenderView) describeRoom(p *pool) string {
	switch room, known := v.roomFor(p); {
	case !p.watchesRoom():
		return ""
	case !known:
		return "the lender's room is not known"
	case room.OwnerWaits:
		return "the lender has work that waits for a machine"
	default:
		return fmt.Sprintf("the lender has %d of %s free, and the headroom is %d", room.Free, units.Counted(room.Total, "suitable machine"), p.Headroom.needed(room))
	}
}

// watchRoom asks for the room of the pools that have idle nodes. It forgets the rest, of which no change would be told.
func (v *lenderView) watchRoom(pools []*pool) {
	watched := &v.plan.Lender.WatchRoom
	for _, p := range pools {
		if p.watchesRoom() {
			*watched = append(*watched, p.Name)
		}
	}
	v.room = slices.DeleteFunc(v.room, func(r Room) bool { return !slices.Contains(*watched, r.Pool) })
}

// holdsUpAnother reports whether another pool waits for room under the cap on all pools, or finds no machine but this one's idle ones.
func (pl *policy) holdsUpAnother(p *pool, now time.Time) bool {
	return slices.ContainsFunc(pl.pools, func(other *pool) bool {
		if other == p || !other.deficit.isShort() || other.counts.held >= other.bound.MaxNodes {
			return false
		}
		return pl.totalRoom(other, now) <= 0 || other.findsNoneFor(other.handOverTime(), now) && other.canUseAny(&p.idle)
	})
}

func (c *Core) warmthOf(p *pool) Warmth {
	if !p.warm && c.lender.hasRoomFor(p) {
		return Warmth{Because: "another pool waits for its machines, or for room under the cap on all pools"}
	}
	return Warmth{Warm: p.warm, Because: c.lender.describeRoom(p)}
}

// followRoom moves the idle nodes' deadlines.
func (l *lifecycle) followRoom(p *pool) {
	if warm := l.lender.hasRoomFor(p) && !l.policy.holdsUpAnother(p, l.now); warm != p.warm {
		p.warm = warm
		for _, set := range []*nodeSet{&p.idle, &p.arriving} {
			for n := range set.all() {
				l.changed.put(n, true)
			}
		}
	}
}
