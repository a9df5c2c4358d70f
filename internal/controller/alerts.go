package controller

import (
	"maps"
	"sync"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// alerts holds the conditions that the core cannot see for itself.
type alerts struct {
	mu     sync.Mutex
	causes map[heartbeat.Reason]error
}

// SetAlert raises an alert from the next round on, or clears it if the cause is nil. It never blocks.
func (c *Controller) SetAlert(reason heartbeat.Reason, cause error) {
	a := &c.alerts
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.causes == nil {
		a.causes = map[heartbeat.Reason]error{}
	}
	if a.causes[reason] = cause; cause == nil {
		delete(a.causes, reason)
	}
}

func (a *alerts) current() map[heartbeat.Reason]error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.causes)
}
