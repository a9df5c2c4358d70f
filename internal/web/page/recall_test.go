package page

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/archive"
)

func recalling(t *testing.T, stateDir string) *Page {
	t.Helper()
	p := New()
	p.Recall(t.Context(), archive.NewRecorder(stateDir).Past)
	return p
}

func TestAJobThatEndsDuringACrashIsBusyThenUnknownThenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, node, pool := t.TempDir(), nodeOf("cn1", "general", heartbeat.Running), poolOf("general", 0, 1)
		node.Entry.Activity, pool.Busy = "busy", pool.Held
		stop := archive.NewRecorder(dir).Start(fixed{Nodes: []grow.NodeStatus{node}, Pools: []grow.PoolStatus{pool}}, func(string) {})
		time.Sleep(3500 * time.Millisecond)
		stop()
		time.Sleep(1500 * time.Millisecond)

		p := recalling(t, dir)
		expect(t, "before the controller starts", lifeOf(t, p, ""), "0:running 3:running?")
		p.Observe([]grow.Event{{Time: time.Now(), Kind: grow.Noticed, Reason: grow.ReasonStarted}})
		node.Entry.Activity, pool.Busy = "", grow.Capacity{}
		sample(p, grow.Status{DemandKnown: true, Nodes: []grow.NodeStatus{node}, Pools: []grow.PoolStatus{pool}})
		time.Sleep(time.Second)
		observe(p, grow.Activity, "cn1", "", grow.ReasonNoJob)
		pool.Idle = pool.Held
		samplePools(p, pool)

		expect(t, "life", lifeOf(t, p, ""), "0:running 3:running? 6:idle")
		expect(t, "held", written(ask(t, p, "").Series.HeldNodes), "[1,1,1,1,null,1,1]")
		expect(t, "busy", written(ask(t, p, "").Series.BusyNodes), "[1,1,1,1,null,null,0]")
	})
}

func TestTheFirstReleasesLogIsShownAfterAnUpgrade(t *testing.T) {
	log, err := os.ReadFile("../../eventlog/review/testdata/v1/restarts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, eventlog.FileName), log, 0o600); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(time.Date(2026, 12, 31, 9, 45, 0, 0, time.UTC)))
		p := recalling(t, dir)
		expect(t, "life", lifeOf(t, p, "filter=cn01"), "41:provisioning 43:running?")
		expect(t, "idle", written(ask(t, p, "").Series.IdleCores), "[16,16,16,null,null,null,null,null,16,16,null,16,16]")
	})
}
