package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// recountGap bounds the cost in a cluster that never stands still.
const recountGap = time.Second

// roomBook counts the nodes that suit each pool, from the watches that offers need anyway.
type roomBook struct {
	lender.RoomWatch
	changed   bool
	countedAt time.Time
	// waiting has the owner's pods that the scheduler could not place.
	waiting map[types.UID]podNeeds

	// These hold until a node is reshaped, which pods that come and go do not do.
	// hosts is by node name, and awaited has the pools on whose nodes such a pod could run.
	hosts   map[string]*host
	awaited map[podNeeds][]string
}

// host is a node as it would be without its guests.
type host struct {
	*node
	// pools are those that it suits.
	pools    []string
	capacity corev1.ResourceList
}

func newRoomBook() roomBook {
	return roomBook{waiting: map[types.UID]podNeeds{}, hosts: map[string]*host{}}
}

// reshape is for a node whose facts or residents have changed.
func (b *roomBook) reshape(name string) {
	delete(b.hosts, name)
	b.awaited, b.changed = nil, true
}

func (b *roomBook) reshapeAll() {
	clear(b.hosts)
	b.awaited, b.changed = nil, true
}

func (b *roomBook) observePod(pod *corev1.Pod, deleted bool) {
	before := b.waiting[pod.UID]
	if delete(b.waiting, pod.UID); !deleted && waitsForNode(pod) {
		b.waiting[pod.UID] = needsOf(pod)
	}
	b.changed = b.changed || b.waiting[pod.UID] != before
}

func (s *session) followRoom(now time.Time) {
	b := &s.room
	switch due := b.countedAt.Add(recountGap); {
	case !b.IsOn() || !b.changed && !b.IsOwed():
	case now.Before(due) && !b.IsOwed():
		s.wakeAt(due)
	default:
		b.changed, b.countedAt = false, now
		pools := *s.pools.Load()
		b.survey(s.cluster, pools, *s.templates)
		awaited := b.awaitedPools()
		b.Tell(pools, func(pool *grow.Pool) grow.Room {
			room := b.count(pool.Name)
			room.OwnerWaits = awaited[pool.Name]
			return room
		}, s.report)
	}
}

// survey looks at the nodes that are new or reshaped.
func (b *roomBook) survey(c *cluster, pools []grow.Pool, templates map[string]*corev1.Pod) {
	for name, n := range c.nodes {
		if n.facts == nil || b.hosts[name] != nil {
			continue
		}
		h, offer := &host{node: n, capacity: n.capacity()}, n.emptied().describe(templates)
		for i := range pools {
			if pools[i].Objection(&offer) == "" {
				h.pools = append(h.pools, pools[i].Name)
			}
		}
		b.hosts[name] = h
	}
}

func (b *roomBook) count(pool string) grow.Room {
	room := grow.Room{Pool: pool}
	for _, h := range b.hosts {
		if slices.Contains(h.pools, pool) {
			if room.Total++; h.guests == 0 {
				room.Free++
			}
		}
	}
	return room
}

// awaitedPools returns those with a node on which a waiting pod could run.
func (b *roomBook) awaitedPools() map[string]bool {
	all, known := map[string]bool{}, b.awaited
	b.awaited = make(map[podNeeds][]string, len(known))
	for _, needs := range b.waiting {
		if _, seen := b.awaited[needs]; seen {
			continue
		}
		pools, isKnown := known[needs]
		if !isKnown {
			pools = b.poolsFor(needs)
		}
		b.awaited[needs] = pools
		for _, pool := range pools {
			all[pool] = true
		}
	}
	return all
}

func (b *roomBook) poolsFor(needs podNeeds) (pools []string) {
	fits := needs.test()
	isNew := func(pool string) bool { return !slices.Contains(pools, pool) }
	for _, h := range b.hosts {
		if slices.ContainsFunc(h.pools, isNew) && fits(h) {
			pools = slices.Compact(slices.Sorted(slices.Values(append(pools, h.pools...))))
		}
	}
	return pools
}
