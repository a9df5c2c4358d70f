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
	BusyCores     []*int    `json:"busy_cores"`
	BusyNodes     []*int    `json:"busy_nodes"`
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
	if !p.sampling {
		p.add(p.sampler.Take()...)
	}
	p.rows.sort()

	figures := &p.chart.all
	if q.pool != "" {
		if figures = p.chart.pools[q.pool]; figures == nil {
			figures = &series{}
		}
	}
	reply := historyReply{
		Time: now.UTC().Truncate(time.Millisecond), Series: figures.read(now, q.window),
		States: map[heartbeat.State]int{}, Nodes: []nodeReply{},
	}
	start := now.Add(-q.window)
	counts := make([]int, len(states))
	for _, life := range p.rows.sorted {
		if !q.matches(life) {
			continue
		}
		state := slices.Index(states, life.ShownState())
		if state < 0 || returnedBy(life.Life, start) {
			continue
		}
		counts[state]++
		if q.state != "" && states[state] != q.state {
			continue
		}
		if reply.Total >= q.offset && len(reply.Nodes) < q.limit {
			reply.Nodes = append(reply.Nodes, nodeReply{life.Node, life.Host, life.Pool, life.Cores, life.Spans(start)})
		}
		reply.Total++
	}
	for state, count := range counts {
		if count > 0 {
			reply.States[states[state]] = count
		}
	}
	return reply
}
