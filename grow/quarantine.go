package grow

import (
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	longestQuarantine = 6 * time.Hour
	// failureMemory is how long after a quarantine the next one is still doubled.
	failureMemory = 24 * time.Hour

	lossesBeforeQuarantine = 3

	// After failuresBeforeProbing, a pool tries one machine at a time.
	failuresBeforeProbing = 3
	longestProbeWait      = 5 * time.Minute
	// longestCause bounds outside text that goes into the saved state.
	longestCause = 300
)

// quarantine rests the hosts that fail, and slows a pool in which failed setups pile up.
type quarantine struct {
	*round
	hosts map[string]*HostRecord
	// lostLaunches counts each host's since it last joined.
	lostLaunches map[string]int
	// changed hosts are not saved yet, and those in writing are being saved.
	changed map[string]bool
	writing []string
}

func newQuarantine(r *round, saved []HostRecord) *quarantine {
	q := &quarantine{round: r, hosts: map[string]*HostRecord{}, lostLaunches: map[string]int{}, changed: map[string]bool{}}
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
	host = strings.ToLower(host)
	if byHand := q.hosts[shortName(host)]; byHand != nil && byHand.ByHand {
		return byHand
	}
	return q.hosts[host]
}

func (q *quarantine) keepOut(host string, until time.Time) {
	host = strings.ToLower(host)
	q.hosts[host], q.changed[host] = &HostRecord{Host: host, Until: until, Cause: "an operator asked for it", ByHand: true}, true
	q.emit(Noticed, ReasonQuarantined, Event{Host: host}, "until "+timestamp(until)+", by hand")
}

// noteOutput keeps the end of a failed setup's output with its host.
func (q *quarantine) noteOutput(output TaskOutput, nameOf func(string) string) {
	identity, _ := parseTaskID(output.Task.ID)
	subject := Event{Pool: identity.pool, Node: nameOf(identity.host), Host: identity.host, TaskID: output.Task.ID}
	// Spelled out here, control characters are harmless to whoever prints the state or the API's replies.
	subject.Output = endOfOutput(plain.Lines(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(endOfOutput(output.Text))))
	lines := strings.Split(strings.TrimSpace(subject.Output), "\n")
	detail := "its last line is: " + strings.TrimSpace(lines[len(lines)-1])
	switch {
	case output.Err != nil:
		detail = "it could not be read: " + output.Err.Error()
	case strings.TrimSpace(subject.Output) == "":
		detail = "it wrote nothing"
	}
	if record := q.history(identity.host); record != nil {
		record.Output, q.changed[record.Host] = subject.Output, true
	}
	q.emit(Noticed, ReasonSetupOutput, subject, detail)
}

func endOfOutput(text string) string {
	return strings.ToValidUTF8(text[max(0, len(text)-LongestOutput):], "?")
}

func (p *pool) isProbing() bool { return p.record.Failures >= failuresBeforeProbing }

// rest quarantines the node's host, for longer with each failure.
func (q *quarantine) rest(n *node, cause string, hadJoined bool) *HostRecord {
	host := strings.ToLower(n.Host)
	record := q.hosts[host]
	if record == nil {
		record = &HostRecord{Host: host}
		q.hosts[host] = record
	}
	rest := doubled(n.Notes.pool.QuarantineTime, record.Failures, longestQuarantine)
	record.Failures++
	record.Until, record.HadJoined, record.Output = later(record.Until, q.now.Add(rest)), hadJoined, ""
	if record.Cause = cause; len(cause) > longestCause {
		// The end of a log matters as much as the status before it.
		const gap, half = " ... ", longestCause / 2
		record.Cause = strings.ToValidUTF8(cause[:half-len(gap)]+gap+cause[len(cause)-half:], "")
	}
	q.changed[host] = true
	q.emit(Noticed, ReasonQuarantined, about(n), fmt.Sprintf("for %s after %s: %s", span(rest), units.Counted(record.Failures, "failure"), record.Cause))
	return record
}

// recordLostLaunch blames nobody for a few, since a race or a change of master loses launches too.
func (q *quarantine) recordLostLaunch(n *node, cause string) {
	host := strings.ToLower(n.Host)
	if q.lostLaunches[host]++; q.lostLaunches[host] >= lossesBeforeQuarantine {
		q.recordFailedSetup(n, fmt.Sprintf("it lost %d launches in a row; the last: %s", q.lostLaunches[host], cause))
	}
}

func (q *quarantine) recordFailedSetup(n *node, cause string) {
	p, record := n.Notes.pool, q.rest(n, cause, false)
	host, cause := record.Host, record.Cause
	if n.Notes.task.started || n.Reason == ReasonSetupFailed {
		q.plan.Lender.ReadOutput = append(q.plan.Lender.ReadOutput, taskOf(n))
	}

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
	delete(q.lostLaunches, strings.ToLower(n.Host))
	if record := q.history(n.Host); record != nil && !record.HadJoined {
		q.forgive(n.Host)
	}
}

// forgive leaves an operator's quarantine.
func (q *quarantine) forgive(host string) {
	if record := q.history(host); record != nil && !record.ByHand {
		q.forget(host)
	}
}

func (q *quarantine) forget(host string) {
	if record := q.history(host); record != nil {
		delete(q.hosts, record.Host)
		delete(q.lostLaunches, record.Host)
		q.changed[record.Host] = true
	}
}

func (q *quarantine) expire() {
	for host, record := range q.hosts {
		if q.now.Sub(record.Until) > failureMemory || record.ByHand && q.reached(record.Until) {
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
