// Package page is the live, read-only page at "/", and the history that it draws.
package page

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/archive"
)

// retention is how far back the history goes.
const retention = archive.Detailed

// Page collects history and serves it. Its methods may be called from any goroutine.
type Page struct {
	// The sampler has its own lock, so that the control loop never waits for a reader.
	sampler eventlog.Sampler

	lock  sync.Mutex
	chart chart
	nodes eventlog.History
	// sorted has the history's host keys by node name. It is stale unless it has them all.
	sorted []string
	// sampling keeps readers from taking events ahead of the sample that they follow.
	sampling bool
}

// New returns a page with no history.
func New() *Page {
	return &Page{chart: chart{pools: map[string]*series{}}, nodes: eventlog.History{KeepSpans: true}}
}

// Recall takes in the lines of earlier processes, and must come before the first Sample.
// It returns at once, and requests for the history wait until past has returned.
func (p *Page) Recall(ctx context.Context, past func(context.Context, func(eventlog.Line))) {
	p.lock.Lock()
	go func() {
		defer p.lock.Unlock()
		past(ctx, func(line eventlog.Line) {
			if p.add(line); line.Event == eventlog.RollCalled {
				p.forgetReturned(line.Time.Time)
			}
		})
		// Whoever wrote them has gone, though perhaps without a word.
		p.add(eventlog.Line{Time: eventlog.Time{Time: p.nodes.AliveAt()}, Event: grow.Noticed, Reason: grow.ReasonStopped})
	}()
}

// Observe queues what the nodes' history is made from. It is quick enough for the control loop.
func (p *Page) Observe(events []grow.Event) { p.sampler.Observe(events) }

// Sample records the present demand and capacity. Call it once a second; a longer silence shows as a gap.
// It asks for the nodes only once each time that the controller becomes active.
func (p *Page) Sample(ctx context.Context, source eventlog.Source) {
	p.lock.Lock()
	p.sampling = true
	p.lock.Unlock()
	batch := p.sampler.Sample(ctx, source, false)

	p.lock.Lock()
	defer p.lock.Unlock()
	p.sampling = false
	p.add(batch.Before...)
	p.add(batch.RollCall...)
	p.add(batch.After...)
	p.forgetReturned(time.Now())
	// So that the first reader after a burst of launches does not wait for it.
	p.sortNodes()
}

func (p *Page) add(lines ...eventlog.Line) {
	for _, line := range lines {
		p.nodes.Add(line)
		p.chart.add(line, &p.nodes)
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
