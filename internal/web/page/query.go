package page

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	defaultLimit = 100
	largestLimit = 500
)

var states = []heartbeat.State{
	heartbeat.Provisioning, heartbeat.Running, heartbeat.Draining, heartbeat.Closing, heartbeat.Closed, eventlog.Unknown,
}

// query is the parameters of GET /api/v1/history.
type query struct {
	window time.Duration
	pool   string
	// filter is part of a host's name, in lower case. A node's name is the start of its host's.
	filter        string
	state         heartbeat.State
	offset, limit int
}

func (q query) matches(node row) bool {
	return strings.Contains(node.hostKey, q.filter) && (q.pool == "" || node.Pool == q.pool)
}

func parseQuery(values url.Values) (q query, err error) {
	q = query{
		window: time.Hour, pool: values.Get("pool"), state: heartbeat.State(values.Get("state")),
		filter: strings.ToLower(strings.TrimSpace(values.Get("filter"))),
	}
	if text := values.Get("window"); text != "" {
		if q.window, err = units.ParseDuration(text); err != nil || q.window < time.Second || q.window > retention {
			return q, fmt.Errorf("window %.40q is not a duration from 1s to 7d; write it as 5m, 6h or 2d", text)
		}
	}
	if q.state != "" && !slices.Contains(states, q.state) {
		return q, fmt.Errorf("state %.40q is not one of %v", q.state, states)
	}
	if q.offset, err = parseCount(values, "offset", 0, math.MaxInt32); err != nil {
		return q, err
	}
	q.limit, err = parseCount(values, "limit", defaultLimit, largestLimit)
	return q, err
}

func parseCount(values url.Values, name string, fallback, largest int) (int, error) {
	text := values.Get(name)
	if text == "" {
		return fallback, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > largest {
		return 0, fmt.Errorf("%s %.40q is not a whole number from 0 to %d", name, text, largest)
	}
	return count, nil
}
