package sim

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Disk holds the saved state. A write that fails or is interrupted may leave
// any part of itself behind, which is worse than either real store does.
type Disk struct {
	Full bool
	// HungUntil is when a write that is begun before then returns.
	HungUntil   time.Time
	FrameworkID string
	Nodes       map[string]heartbeat.Record

	header  grow.State
	hosts   map[string]grow.HostRecord
	writing *grow.Changes
}

func newDisk() *Disk {
	return &Disk{Nodes: map[string]heartbeat.Record{}, hosts: map[string]grow.HostRecord{}}
}

// LoseState crashes the controller and keeps only the framework id, as an operator would from the log.
func (s *Sim) LoseState() {
	s.Crash()
	for _, record := range s.Disk.Nodes {
		s.judge.untracked[record.TaskID], s.judge.lastWord[record.TaskID] = true, grow.TaskLost
	}
	id := s.Disk.FrameworkID
	s.Disk = newDisk()
	s.Disk.FrameworkID, s.judge.booksChanged = id, true
}

func (d *Disk) save(s *Sim, changes grow.Changes) {
	if d.writing != nil {
		s.violate(2, "a write was begun before the last one returned")
	}
	d.writing = &changes
	var err error
	reply := s.report(func() { s.Core.Saved(err, s.Now) })
	s.After(max(d.HungUntil.Sub(s.Now), 0)+s.delay(), func() {
		if d.writing != &changes {
			return
		}
		if d.Full {
			err = errors.New("no space left on device")
			d.interrupt(s)
		} else {
			d.write(s, func() bool { return true })
		}
		reply()
	})
}

func (d *Disk) interrupt(s *Sim) {
	if d.writing != nil && s.chance(0.5) {
		d.write(s, func() bool { return s.chance(0.5) })
	}
	d.writing = nil
}

func (d *Disk) write(s *Sim, lands func() bool) {
	s.judge.booksChanged = true
	changes := d.writing
	d.FrameworkID, d.header, d.writing = changes.LenderID, changes.Header(), nil
	for _, record := range changes.Nodes {
		if lands() {
			d.Nodes[record.Name] = record
		}
	}
	for _, name := range changes.ForgottenNodes {
		if lands() {
			delete(d.Nodes, name)
		}
	}
	for _, record := range changes.Hosts {
		d.hosts[record.Host] = record
	}
	for _, host := range changes.ForgottenHosts {
		delete(d.hosts, host)
	}
}

func (d *Disk) load() grow.State {
	state := d.header
	state.LenderID, state.Nodes, state.Hosts = d.FrameworkID, inOrder(d.Nodes), inOrder(d.hosts)
	return state
}

// inOrder keeps Go's random map order out of the run.
func inOrder[V any](byName map[string]V) []V {
	values := make([]V, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}
