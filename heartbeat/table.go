package heartbeat

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Table holds the nodes by name. Notes is whatever its owner wants to keep
// beside each node.
type Table[Notes any] struct {
	nameLength int
	byName     map[string]*Node[Notes]
	// ordered makes iteration cheap and repeatable. Dropped rows leave it in bulk, at a save.
	ordered []*Node[Notes]

	changed, writing      []*Node[Notes]
	taken                 []Record
	forgotten, forgetting map[string]bool
}

// NewTable returns an empty table for a head that cuts names at nameLength
// characters, or never if that is 0.
func NewTable[Notes any](nameLength int) *Table[Notes] {
	return &Table[Notes]{nameLength: nameLength, byName: map[string]*Node[Notes]{}, forgotten: map[string]bool{}}
}

// Name returns the key for a host: its short name in upper case, cut as the
// head would cut it. Hosts with one key cannot be told apart on the head.
func Name(host string, nameLength int) string {
	name, _, _ := strings.Cut(host, ".")
	if nameLength > 0 && len(name) > nameLength {
		name = name[:nameLength]
	}
	return strings.ToUpper(name)
}

// Name returns the host's key in this table.
func (t *Table[Notes]) Name(host string) string { return Name(host, t.nameLength) }

// Get returns the node that has the host's name, or nil.
func (t *Table[Notes]) Get(host string) *Node[Notes] { return t.byName[t.Name(host)] }

// Named is Get for a key that [Table.Name] gave.
func (t *Table[Notes]) Named(name string) *Node[Notes] { return t.byName[name] }

// All yields the nodes, oldest row first.
func (t *Table[Notes]) All() iter.Seq[*Node[Notes]] {
	return func(yield func(*Node[Notes]) bool) {
		for _, n := range t.ordered {
			if t.Holds(n) && !yield(n) {
				return
			}
		}
	}
}

// Len counts the rows.
func (t *Table[Notes]) Len() int { return len(t.byName) }

// Add makes a row for the record and fills in its Name. It replaces an earlier
// life of the same host, or a row whose task has ended. Any other row of that
// name is a collision, and stays.
func (t *Table[Notes]) Add(record Record) (*Node[Notes], error) {
	if old := t.Get(record.Host); old != nil {
		if !old.TaskEnded && !strings.EqualFold(old.Host, record.Host) {
			return nil, fmt.Errorf("%s and %s would both be %s on the head", old.Host, record.Host, old.Name)
		}
		t.Forget(old)
	}
	record.Name = t.Name(record.Host)
	n := &Node[Notes]{Record: record, table: t, lastBusy: record.WasInService}
	t.byName[n.Name] = n
	t.ordered = append(t.ordered, n)
	delete(t.forgotten, n.Name)
	t.markChanged(n)
	return n, nil
}

// Forget drops a row. The node must not be changed afterwards.
func (t *Table[Notes]) Forget(n *Node[Notes]) {
	delete(t.byName, n.Name)
	t.forgotten[n.Name] = true
	n.table = nil
}

// Holds reports whether n is still a row of the table.
func (t *Table[Notes]) Holds(n *Node[Notes]) bool { return n.table == t }

// HasChanges reports whether TakeChanges would return anything.
func (t *Table[Notes]) HasChanges() bool { return len(t.changed) > 0 || len(t.forgotten) > 0 }

// TakeChanges returns the names to delete, and up to so many records to write, those that changed first.
// Call Written before the next call, which reuses the records.
func (t *Table[Notes]) TakeChanges(most int) (records []Record, forgotten []string) {
	if len(t.ordered) > 2*len(t.byName) {
		t.ordered = slices.DeleteFunc(t.ordered, func(n *Node[Notes]) bool { return !t.Holds(n) })
	}
	most = min(most, len(t.changed))
	records = slices.Grow(t.taken[:0], most)
	for _, n := range t.changed[:most] {
		if t.Holds(n) {
			n.changed, n.writing = false, true
			t.writing = append(t.writing, n)
			records = append(records, n.Record)
		}
	}
	t.changed, t.taken = slices.Delete(t.changed, 0, most), nil
	if cap(records) <= 1024 { // The buffer of a burst is not kept.
		t.taken = records
	}
	if len(t.forgotten) == 0 {
		return records, nil
	}
	t.forgetting, t.forgotten = t.forgotten, map[string]bool{}
	return records, slices.Sorted(maps.Keys(t.forgetting))
}

// MarkSaved is for a table that was just filled from what is saved.
func (t *Table[Notes]) MarkSaved() {
	for _, n := range t.changed {
		n.changed = false
	}
	t.changed = nil
	clear(t.forgotten)
}

// Written ends the write that TakeChanges began, and returns its nodes. After a
// failure, the same changes are taken again.
func (t *Table[Notes]) Written(ok bool) (written []*Node[Notes]) {
	for _, n := range t.writing {
		n.writing = false
		if !ok && t.Holds(n) {
			t.markChanged(n)
		}
	}
	for name := range t.forgetting {
		if !ok && t.byName[name] == nil {
			t.forgotten[name] = true
		}
	}
	written, t.writing, t.forgetting = t.writing, t.writing[:0], nil
	return written
}

func (t *Table[Notes]) markChanged(n *Node[Notes]) {
	if !n.changed {
		n.changed = true
		t.changed = append(t.changed, n)
	}
}
