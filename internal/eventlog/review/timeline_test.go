package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func livesOf(t *testing.T, filter Filter, lines ...eventlog.Line) (lives []*eventlog.Life) {
	t.Helper()
	filter.Nodes = []string{"a"}
	var text []byte
	for _, line := range lines {
		text = line.AppendJSON(text)
	}
	log := Log{Paths: []string{dirWith(t, map[string]string{eventlog.FileName: string(text)})}}
	must(t, log.Lives(t.Context(), filter, func(life *eventlog.Life) { lives = append(lives, life) }))
	return lives
}

func TestLives(t *testing.T) {
	lines := []eventlog.Line{
		mark(0),
		move(10, "a/1", "running", "draining", "idle"),
		move(11, "a/1", "draining", "running", "demand"),
		move(12, "b/1", "", "provisioning", "demand"),
		move(20, "a/1", "running", "closing", "task-ended"),
		move(22, "a/1", "closing", "closed", "returned"),
		move(30, "a/2", "", "provisioning", "demand"),
		move(35, "a/2", "provisioning", "running", "joined"),
		mark(60),
	}
	const (
		first  = "a/1 0-22 true closed map[closing:120 draining:60 running:1140]"
		second = "a/2 30-60 false running map[provisioning:300 running:1500]"
	)
	for _, test := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{}, []string{first, second}},
		{Filter{Range: Range{minute(13), minute(14)}}, []string{first}},
		{Filter{Range: Range{minute(23), minute(30)}}, nil},
		{Filter{Range: Range{Since: minute(50)}}, []string{second}},
		{Filter{Reasons: []heartbeat.Reason{"idle"}}, []string{first}},
	} {
		var got []string
		for _, l := range livesOf(t, test.filter, lines...) {
			got = append(got, fmt.Sprintf("%s %v-%v %v %s %v", l.TaskID,
				l.Start.Sub(minute(0)).Minutes(), l.End.Sub(minute(0)).Minutes(), l.BeganBeforeLog, l.State, l.SecondsInState))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%+v: %s", test.filter, diff)
		}
	}
}

func TestActivityIsShownOnlyOnRequest(t *testing.T) {
	busy := move(5, "a/1", "", "", grow.ReasonBusy)
	busy.Event = grow.Activity
	asked := Filter{Reasons: []heartbeat.Reason{grow.ReasonBusy}}
	if (Filter{}).Match(busy) || !asked.Match(busy) {
		t.Error("the listing must have the line if its reason is named, and only then")
	}
	plain := []eventlog.Line{move(0, "a/1", "", "provisioning", "demand"), move(4, "a/1", "provisioning", "running", "joined"), mark(9)}
	with := slices.Insert(slices.Clone(plain), 2, busy)
	if diff := cmp.Diff(LifeText(livesOf(t, Filter{}, plain...)[0], time.UTC), LifeText(livesOf(t, asked, with...)[0], time.UTC)); diff != "" {
		t.Error(diff)
	}
}

func TestALongLifeKeepsItsEndsAndItsTotals(t *testing.T) {
	lines := []eventlog.Line{move(0, "a/1", "", "provisioning", "demand"), move(1, "a/1", "provisioning", "running", "joined")}
	for i := range 1000 {
		lines = append(lines, move(2+2*i, "a/1", "running", "draining", "idle"), move(3+2*i, "a/1", "draining", "running", "demand"))
	}
	life := livesOf(t, Filter{}, lines...)[0]
	text := LifeText(life, time.UTC)
	if len(life.Steps) != eventlog.MostSteps || life.Steps[1].Reason != "joined" || !strings.Contains(text, "1502 lines are left out") ||
		!strings.Contains(text, "draining 16h40m0s. The log last shows it running.") {
		t.Error(text)
	}
}
