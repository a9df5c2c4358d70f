// Package page is the live, read-only page at "/", and the history that it
// draws. The history is in memory only, so it begins when the process does.
package page

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// retention is how far back the history goes.
const retention = 24 * time.Hour

// Source is the controller. Both methods fail unless it is active.
type Source interface {
	Status(ctx context.Context) (grow.Status, error)
	// Overview is the status without its nodes.
	Overview(ctx context.Context) (grow.Status, error)
}

// Page collects history and serves it. Its methods may be called from any goroutine.
type Page struct {
	// The inbox has its own lock, so that the control loop never waits for a reader.
	inboxLock sync.Mutex
	inbox     []grow.Event

	lock  sync.Mutex
	all   series
	pools map[string]*series
	nodes eventlog.History
	// sorted has the history's host keys by node name. It is stale unless it has them all.
	sorted []string
	// deposed counts the times that the controller was, and restored is the count at the last Restore.
	deposed, restored int
}

// New returns a page with no history.
func New() *Page {
	return &Page{pools: map[string]*series{}, nodes: eventlog.History{KeepSpans: true}, restored: -1}
}

// Observe queues what the nodes' history is made from. It is quick enough for the control loop.
func (p *Page) Observe(events []grow.Event) {
	p.inboxLock.Lock()
	defer p.inboxLock.Unlock()
	for _, event := range events {
		if event.Kind == grow.Transition || event.Kind == grow.Activity || event.Reason == grow.ReasonDeposed {
			p.inbox = append(p.inbox, event)
		}
	}
}

// Sample records the present demand and capacity. Call it once a second; a longer silence shows as a gap.
// It asks for the nodes only once each time that the controller becomes active.
func (p *Page) Sample(ctx context.Context, source Source) {
	p.lock.Lock()
	p.emptyInbox()
	deposed, read := p.deposed, source.Overview
	if p.restored != deposed {
		read = source.Status
	}
	p.lock.Unlock()
	status, err := read(ctx)
	if err != nil {
		return
	}

	now := time.Now()
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.emptyInbox(); p.restored != deposed && p.deposed == deposed {
		p.nodes.Restore(status)
		p.restored = deposed
	}
	p.forgetReturned(now)
	// So that the first reader after a burst of launches does not wait for it.
	p.sortNodes()
	p.recordPools(now, status)
}

func (p *Page) recordPools(now time.Time, status grow.Status) {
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
}

func (p *Page) emptyInbox() {
	p.inboxLock.Lock()
	events := p.inbox
	p.inbox = nil
	p.inboxLock.Unlock()
	for _, event := range events {
		p.nodes.Add(eventlog.LineOf(event))
		if event.Reason == grow.ReasonDeposed {
			p.deposed++
		}
	}
}

// Handler serves GET /, /assets/... and /api/v1/history. The login and the safety headers
// are left to the server on which it is mounted.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveAsset)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	mux.HandleFunc("GET /api/v1/history", p.serveHistory)
	return mux
}
