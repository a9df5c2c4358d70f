package grow

import (
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	longestQuarantine = 6 * time.Hour
	// failureMemory is how long after a quarantine the next one is still doubled.
	failureMemory = 24 * time.Hour

	// After failuresBeforeProbing, a pool tries one machine at a time.
	failuresBeforeProbing = 3
	longestProbeWait      = 5 * time.Minute
	// longestCause bounds outside text that goes into the saved state.
	longestCause = 300
)

// quarantine rests the hosts whose setup failed, and slows a pool in which failures pile up.
type quarantine struct {
	*round
	hosts map[string]*HostRecord
	// changed hosts are not saved yet, and those in writing are being saved.
	changed map[string]bool
	writing []string
}

func newQuarantine(r *round, saved []HostRecord) *quarantine {
	q := &quarantine{round: r, hosts: map[string]*HostRecord{}, changed: map[string]bool{}}
	for _, record := range saved {
		q.hosts[record.Host] = &record
	}
	return q
}

// history is nil for a host that has not failed.
func (q *quarantine) history(host string) *HostRecord {
	if len(q.hosts) == 0 {
		return nil
	}
	return q.hosts[strings.ToLower(host)]
}

func (p *pool) isProbing() bool { return p.record.Failures >= failuresBeforeProbing }

func (q *quarantine) recordFailure(n *node, cause string) {
	p, host := n.Notes.pool, strings.ToLower(n.Host)
	cause = strings.ToValidUTF8(cause[:min(len(cause), longestCause)], "")
	record := q.hosts[host]
	if record == nil {
		record = &HostRecord{Host: host}
		q.hosts[host] = record
	}
	rest := doubled(p.QuarantineTime, record.Failures, longestQuarantine)
	record.Failures++
	record.Until, record.Cause = q.now.Add(rest), cause
	q.changed[host] = true
	q.emit(Noticed, ReasonQuarantined, about(n), fmt.Sprintf("for %s after %s: %s", span(rest), units.Counted(record.Failures, "failure"), cause))

	// Neither one host that fails again, nor a straggler from a launch that
	// otherwise went well, says anything about the pool.
	sameHost := strings.HasPrefix(p.record.LastFailure, host+": ")
	if !p.isProbing() && (sameHost || !n.BorrowedAt.After(p.lastGoodLaunch)) {
		return
	}
	p.record.LastFailure = host + ": " + cause
	if p.isProbing() && n.BorrowedAt.Before(p.record.NextProbe) {
		// It was launched with the others, before the pool slowed down.
		return
	}
	if p.record.Failures++; p.isProbing() {
		p.record.NextProbe = q.now.Add(doubled(p.SettleTime, p.record.Failures-failuresBeforeProbing, longestProbeWait))
	}
}

func (q *quarantine) recordSuccess(n *node) {
	p := n.Notes.pool
	p.lastGoodLaunch = later(p.lastGoodLaunch, n.BorrowedAt)
	p.record.Failures, p.record.LastFailure, p.record.NextProbe = 0, "", time.Time{}
	if record := q.history(n.Host); record != nil {
		q.forget(record.Host)
	}
}

func (q *quarantine) forget(host string) {
	delete(q.hosts, host)
	q.changed[host] = true
}

func (q *quarantine) expire() {
	for host, record := range q.hosts {
		if q.now.Sub(record.Until) > failureMemory {
			q.forget(host)
		}
	}
}

func (q *quarantine) takeChanges() (records []HostRecord, forgotten []string) {
	for _, host := range sortedKeys(q.changed) {
		if record := q.hosts[host]; record != nil {
			records = append(records, *record)
		} else {
			forgotten = append(forgotten, host)
		}
	}
	q.writing = append(q.writing[:0], sortedKeys(q.changed)...)
	clear(q.changed)
	return records, forgotten
}

func (q *quarantine) written(ok bool) {
	for _, host := range q.writing {
		if !ok {
			q.changed[host] = true
		}
	}
}
