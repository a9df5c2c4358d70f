package page

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// historyReply is the JSON of GET /api/v1/history.
type historyReply struct {
	Time   time.Time   `json:"time"`
	Series seriesReply `json:"series"`
	// States counts the nodes by present state, before the state parameter and paging apply.
	States map[heartbeat.State]int `json:"states"`
	// Total counts the nodes before paging.
	Total int         `json:"total"`
	Nodes []nodeReply `json:"nodes"`
}

// seriesReply has a column for each figure and an item for each step. Null is "not known".
type seriesReply struct {
	Start         time.Time `json:"start"`
	StepSeconds   int       `json:"step_seconds"`
	DemandCores   []*int    `json:"demand_cores"`
	DemandNodes   []*int    `json:"demand_nodes"`
	DemandSockets []*int    `json:"demand_sockets"`
	HeldCores     []*int    `json:"held_cores"`
	HeldNodes     []*int    `json:"held_nodes"`
	ArrivingCores []*int    `json:"arriving_cores"`
	ArrivingNodes []*int    `json:"arriving_nodes"`
	IdleCores     []*int    `json:"idle_cores"`
	IdleNodes     []*int    `json:"idle_nodes"`
}

type nodeReply struct {
	Name  string          `json:"name"`
	Host  string          `json:"host"`
	Pool  string          `json:"pool"`
	Cores int             `json:"cores"`
	Spans []eventlog.Span `json:"spans"`
}

func (p *Page) serveHistory(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	// Encoding fails only when the reader has gone.
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(api.Error{Code: api.BadRequest, Message: err.Error()})
		return
	}
	_ = json.NewEncoder(w).Encode(p.history(time.Now(), q))
}

// history shares no memory with the page, so it is sent without the lock.
func (p *Page) history(now time.Time, q query) historyReply {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.emptyInbox()
	p.sortNodes()

	figures := &p.all
	if q.pool != "" {
		if figures = p.pools[q.pool]; figures == nil {
			figures = &series{}
		}
	}
	reply := historyReply{
		Time: now.UTC().Truncate(time.Millisecond), Series: figures.read(now, q.window),
		States: map[heartbeat.State]int{}, Nodes: []nodeReply{},
	}
	start, counts := now.Add(-q.window), make([]int, len(states))
	for _, life := range p.sorted {
		state := life.LastSpan().State
		place := slices.Index(states, state)
		if place < 0 || returnedBy(life, start) || !q.matches(life) {
			continue
		}
		counts[place]++
		if q.state != "" && state != q.state {
			continue
		}
		if reply.Total >= q.offset && len(reply.Nodes) < q.limit {
			spans := life.Spans
			for len(spans) > 1 && !spans[1].Since.After(start) {
				spans = spans[1:]
			}
			reply.Nodes = append(reply.Nodes, nodeReply{life.Node, life.Host, life.Pool, life.Cores, slices.Clone(spans)})
		}
		reply.Total++
	}
	for place, count := range counts {
		if count > 0 {
			reply.States[states[place]] = count
		}
	}
	return reply
}

func seriesReplyOf(start time.Time, step time.Duration, points []*point) seriesReply {
	column := func(figure func(*point) (value int, known bool)) []*int {
		items, values := make([]*int, len(points)), make([]int, len(points))
		for i, p := range points {
			if p == nil {
				continue
			}
			if value, known := figure(p); known {
				values[i], items[i] = value, &values[i]
			}
		}
		return items
	}
	return seriesReply{
		Start: start.UTC(), StepSeconds: int(step.Seconds()),
		DemandCores:   column(func(p *point) (int, bool) { return p.demand.Cores, p.demandKnown }),
		DemandNodes:   column(func(p *point) (int, bool) { return p.demand.Nodes, p.demandKnown }),
		DemandSockets: column(func(p *point) (int, bool) { return p.demand.Sockets, p.demandKnown }),
		HeldCores:     column(func(p *point) (int, bool) { return p.held.Cores, true }),
		HeldNodes:     column(func(p *point) (int, bool) { return p.held.Nodes, true }),
		ArrivingCores: column(func(p *point) (int, bool) { return p.arriving.Cores, true }),
		ArrivingNodes: column(func(p *point) (int, bool) { return p.arriving.Nodes, true }),
		IdleCores:     column(func(p *point) (int, bool) { return p.idle.Cores, true }),
		IdleNodes:     column(func(p *point) (int, bool) { return p.idle.Nodes, true }),
	}
}
