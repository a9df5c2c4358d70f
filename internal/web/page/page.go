// Package page is the live, read-only page at "/", and the history that it draws.
package page

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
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
	rows  rows
	// returns counts the machines that have gone back since sweptAt, when the old ones were last forgotten.
	returns int
	sweptAt time.Time
	// sampling keeps readers from taking events ahead of the sample that they follow.
	sampling bool
}

// New returns a page with no history.
func New() *Page {
	p := &Page{chart: chart{pools: map[string]*series{}}, rows: rows{gone: map[*eventlog.Life]bool{}}}
	p.nodes = eventlog.History{KeepSpans: true, Begun: p.rows.add, Ended: p.rows.remove}
	return p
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
			p.rows.keepUp()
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
	if now := time.Now(); batch.RollCall != nil || p.returns >= returnsPerSweep || now.Sub(p.sweptAt) >= time.Hour {
		p.forgetReturned(now)
	}
	p.rows.keepUp()
}

func (p *Page) add(lines ...eventlog.Line) {
	for _, line := range lines {
		if p.nodes.Add(line); line.To == heartbeat.Closed {
			p.returns++
		}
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
