package heartbeat

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func add(t *testing.T, table *Table[struct{}], host, task string) *Node[struct{}] {
	t.Helper()
	n, err := table.Add(Record{Host: host, TaskID: task, MachineID: "agent-" + task, State: Provisioning, Since: start})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestNamesMatchInAnyCaseByShortNameAndByTheCut(t *testing.T) {
	table := NewTable[struct{}](15)
	add(t, table, "node-a.corp.example", "1")
	add(t, table, "plain", "2")
	add(t, table, "a-very-long-host-name.corp", "3")
	for name, task := range map[string]string{
		"NODE-A": "1", "node-a": "1", "Node-A.corp.example": "1", "PLAIN.corp": "2",
		"A-VERY-LONG-HOS": "3", "a-very-long-host-name": "3",
	} {
		if n := table.Get(name); n == nil || n.TaskID != task || n.MachineID != "agent-"+task {
			t.Errorf("Get(%q) = %+v, want task %s", name, n, task)
		}
	}
	if n := table.Get("stranger"); n != nil || table.Len() != 3 {
		t.Errorf("an unknown host gave %+v and left %d rows", n, table.Len())
	}
}

func TestAHeadThatCutsNoNamesTellsLongOnesApart(t *testing.T) {
	table := NewTable[struct{}](0)
	add(t, table, "compute-node-0001", "1")
	add(t, table, "compute-node-0002", "2")
	if got := table.Len(); got != 2 {
		t.Errorf("%d rows, want 2", got)
	}
}

func TestTheSameHostReplacesItsRowAndAnotherDomainCollides(t *testing.T) {
	table := NewTable[struct{}](15)
	old := add(t, table, "cn1.a.example", "old")
	current := add(t, table, "CN1.a.example", "new")
	if table.Holds(old) || table.Get("cn1") != current || table.Len() != 1 {
		t.Fatal("the new task did not replace the old")
	}

	_, err := table.Add(Record{Host: "cn1.b.example"})
	if err == nil || !strings.Contains(err.Error(), "cn1.b.example") || table.Get("cn1") != current {
		t.Fatalf("a collision gave %v", err)
	}

	current.Update(func(r *Record) { r.TaskEnded = true })
	if add(t, table, "cn1.b.example", "other") != table.Get("cn1") {
		t.Error("the name stayed blocked after its task had ended")
	}
}

func TestChangesAreOfferedUntilAWriteSucceeds(t *testing.T) {
	table := NewTable[struct{}](15)
	kept, dropped := add(t, table, "kept", "1"), add(t, table, "dropped", "2")
	table.Forget(dropped)

	for _, ok := range []bool{false, true} {
		records, forgotten := table.TakeChanges(100)
		if diff := cmp.Diff([]Record{kept.Record}, records) + cmp.Diff([]string{"DROPPED"}, forgotten); diff != "" {
			t.Fatal(diff)
		}
		if kept.Saved() {
			t.Fatal("saved while the write is under way")
		}
		table.Written(ok)
		if kept.Saved() != ok || table.HasChanges() == ok {
			t.Fatalf("after a write with ok=%t: saved %t, has changes %t", ok, kept.Saved(), table.HasChanges())
		}
	}

	kept.Update(func(r *Record) { r.TaskID = "1" })
	if !kept.Saved() {
		t.Error("a change that changes nothing made the node unsaved")
	}
}

func TestAChangeDuringAWriteLeavesTheNodeUnsaved(t *testing.T) {
	table := NewTable[struct{}](15)
	n := add(t, table, "cn1", "1")
	table.TakeChanges(100)
	n.Move(Running, "joined", start)
	table.Written(true)
	if records, _ := table.TakeChanges(100); n.Saved() || len(records) != 1 || records[0].State != Running {
		t.Errorf("saved %t, with changes %+v", n.Saved(), records)
	}
}

func TestForgottenRowsAreDroppedThoughTheTableIsNeverListed(t *testing.T) {
	table := NewTable[struct{}](0)
	for range 1000 {
		add(t, table, "cn1", "task")
		table.TakeChanges(100)
		table.Written(true)
	}
	if len(table.ordered) > 3 {
		t.Errorf("%d rows are kept for one node", len(table.ordered))
	}
}
