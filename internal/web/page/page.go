// Package page is the live, read-only page at "/", and the history that it
// draws. The history is in memory only, so it begins when the process does.
package page

import (
	"net/http"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// retention is how far back the history goes.
const retention = 24 * time.Hour

// inboxLimit is reached only if nothing samples. A lost transition costs one
// span at most, since the next sample has every node's state.
const inboxLimit = 1 << 16

// Page collects history and serves it. Its methods may be called from any goroutine.
type Page struct {
	// The inbox has its own lock, so that the control loop never waits for a reader.
	inboxLock sync.Mutex
	inbox     []grow.Event

	lock     sync.Mutex
	all      series
	pools    map[string]*series
	timeline timeline
}

// New returns a page with no history.
func New() *Page {
	return &Page{pools: map[string]*series{}, timeline: timeline{byName: map[string]*track{}}}
}

// Observe notes the nodes' transitions. It is quick enough for the control loop.
func (p *Page) Observe(events []grow.Event) {
	p.inboxLock.Lock()
	defer p.inboxLock.Unlock()
	for _, event := range events {
		if (event.Kind == grow.Transition || endsWatch(event)) && len(p.inbox) < inboxLimit {
			p.inbox = append(p.inbox, event)
		}
	}
}

// Sample records the present demand, capacity and node states. Call it once a
// second while the controller is active; a longer silence shows as a gap.
func (p *Page) Sample(status grow.Status) {
	now := time.Now()
	p.lock.Lock()
	defer p.lock.Unlock()

	total := point{demandKnown: status.DemandKnown}
	for _, pool := range status.Pools {
		if p.pools[pool.Name] == nil {
			p.pools[pool.Name] = &series{}
		}
		figures := pointOf(pool, status.DemandKnown)
		p.pools[pool.Name].record(now, figures)
		total.add(figures)
	}
	p.all.record(now, total)
	for name, pool := range p.pools {
		if now.Sub(pool.recordedAt) > retention {
			delete(p.pools, name)
		}
	}

	p.emptyInbox()
	p.timeline.reconcile(status)
	p.timeline.forget(now)
}

func (p *Page) emptyInbox() {
	p.inboxLock.Lock()
	events := p.inbox
	p.inbox = nil
	p.inboxLock.Unlock()
	for _, event := range events {
		p.timeline.hear(event)
	}
}

// Handler serves GET /, /assets/... and /api/v1/history. It checks no login.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	routeAssets(mux)
	mux.HandleFunc("GET /api/v1/history", p.serveHistory)
	return mux
}
