package kube

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	refusedStatus = `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`
	daemonOwner   = `ownerReferences: [{kind: DaemonSet, controller: true}]`
	pinnedToA     = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}`
)

// roomRig has a pool that the 8-core nodes of rack 1 suit, and that tolerates the taint hpc.
type roomRig struct {
	testing.TB
	*session
	now  time.Time
	told []grow.Room
}

func newRoomRig(tb testing.TB) *roomRig {
	tb.Helper()
	r, l := &roomRig{TB: tb, now: time.Now()}, &live{client: new(client)}
	l.pools.Store(&[]grow.Pool{{Name: "p", Constraints: []grow.Constraint{{Attribute: "rack", OneOf: []string{"1"}}}}})
	l.templates.Store(&map[string]*corev1.Pod{"p": parsed[corev1.Pod](tb, `spec: {tolerations: [{key: hpc, operator: Exists}]}`)})
	r.session = newSession(l, func(event grow.LenderEvent) { r.told = append(r.told, event.(grow.RoomChanged).Pools...) })
	r.room.Set([]string{"p"})
	return r
}

func parsed[Object any](tb testing.TB, text string) *Object {
	tb.Helper()
	object := new(Object)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		tb.Fatal(err)
	}
	return object
}

func (r *roomRig) addNode(name string, rack int, spec string) *corev1.Node {
	n := parsed[corev1.Node](r, fmt.Sprintf(`{metadata: {name: %s, labels: {rack: "%d"}}, spec: {%s},
		status: {conditions: [{type: Ready, status: "True"}], allocatable: {cpu: 8, memory: 32Gi}}}`, name, rack, spec))
	r.observe(n, false)
	return n
}

func (r *roomRig) addPod(metadata, requests, spec, status string) *corev1.Pod {
	pod := parsed[corev1.Pod](r, fmt.Sprintf(`{metadata: {%s}, spec: {containers: [{resources: {requests: {%s}}}], %s}, status: {%s}}`, metadata, requests, spec, status))
	r.observe(pod, false)
	return pod
}

// expect lets a recount fall due, and checks what that tells.
func (r *roomRig) expect(after string, total, free int, ownerWaits bool) {
	r.Helper()
	r.now, r.told = r.now.Add(recountGap), nil
	r.followRoom(r.now)
	if want := (grow.Room{Pool: "p", Total: total, Free: free, OwnerWaits: ownerWaits}); len(r.told) != 1 || r.told[0] != want {
		r.Errorf("%s: told %+v, want %+v", after, r.told, want)
	}
}

func TestTheRoomFollowsNodesAndPods(t *testing.T) {
	r := newRoomRig(t)
	a := r.addNode("a", 1, "")
	r.addNode("tolerated", 1, "taints: [{key: hpc, effect: NoSchedule}]")
	r.addNode("tainted", 1, "taints: [{key: web, effect: NoSchedule}]")
	r.addNode("cordoned", 1, "unschedulable: true")
	r.addNode("elsewhere", 2, "")
	r.addPod("uid: daemon, "+daemonOwner, "cpu: 1", "nodeName: a", "")
	r.expect("at first", 2, 2, false)

	guest := r.addPod("uid: guest", "", "nodeName: a", "")
	r.expect("a pod lands", 2, 1, false)
	r.observe(guest, true)
	r.expect("it leaves", 2, 2, false)

	waiting := r.addPod("uid: waiting", "cpu: 7", "", refusedStatus)
	r.expect("a pod waits", 2, 2, true)
	second := r.addPod("uid: second, "+daemonOwner, "cpu: 1", "nodeName: a", "")
	r.expect("a DaemonSet takes the room that it needs", 2, 2, false)
	r.observe(second, true)
	r.expect("and gives it up", 2, 2, true)
	r.observe(a, true)
	r.expect("its only node goes", 1, 1, false)
	r.addNode("b", 1, "")
	r.expect("another comes", 2, 2, true)
	waiting.Spec.NodeName = "b"
	r.observe(waiting, false)
	r.expect("it is placed", 2, 1, false)
}

func TestTheOwnerWaitsOnlyWithAPodThatCouldRunOnASuitableNode(t *testing.T) {
	for name, test := range map[string]struct {
		metadata, requests, spec, status string
		waits                            bool
	}{
		"asking for nothing":      {"", "", "", refusedStatus, true},
		"for all of the node":     {"", "cpu: 8, memory: 32Gi", "", refusedStatus, true},
		"for that rack":           {"", "", `nodeSelector: {rack: "1"}`, refusedStatus, true},
		"for that node":           {"", "", pinnedToA, refusedStatus, true},
		"of a DaemonSet":          {daemonOwner, "cpu: 5", pinnedToA, refusedStatus, true},
		"of too large a one":      {daemonOwner, "example.com/fpga: 1", pinnedToA, refusedStatus, false},
		"too large":               {"", "cpu: 8001m", "", refusedStatus, false},
		"too large at its start":  {"", "", "initContainers: [{resources: {requests: {memory: 1Ti}}}]", refusedStatus, false},
		"for a GPU":               {"", "nvidia.com/gpu: 1", "", refusedStatus, false},
		"for another rack":        {"", "", `nodeSelector: {rack: "2"}`, refusedStatus, false},
		"not looked at yet":       {"", "", "", "", false},
		"gated":                   {"", "", "", `conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]`, false},
		"preempting elsewhere":    {"", "", "", "nominatedNodeName: elsewhere, " + refusedStatus, false},
		"being deleted":           {`deletionTimestamp: "2026-01-01T00:00:00Z"`, "", "", refusedStatus, false},
		"of another that borrows": {"annotations: {" + taskAnnotation + ": t}", "", "", refusedStatus, false},
	} {
		r := newRoomRig(t)
		r.addNode("a", 1, "")
		r.addNode("elsewhere", 2, "")
		r.addPod("uid: waiting, "+test.metadata, test.requests, test.spec, test.status)
		r.expect("a pod "+name, 1, 1, test.waits)
	}
}

func TestAPodWaitsForATaintedNodeOnlyIfItToleratesThat(t *testing.T) {
	r := newRoomRig(t)
	r.addNode("a", 1, "taints: [{key: hpc, effect: NoSchedule}]")
	r.addPod("uid: plain", "", "", refusedStatus)
	r.expect("without the toleration", 1, 1, false)
	r.addPod("uid: tolerant", "", "tolerations: [{key: hpc, operator: Exists}]", refusedStatus)
	r.expect("with it", 1, 1, true)
}

func TestTheRoomIsCountedOnlyWhileWatchedAndOnceASecond(t *testing.T) {
	r := newRoomRig(t)
	r.room.Set(nil)
	r.addNode("a", 1, "")
	r.addPod("uid: waiting", "", "", refusedStatus)
	if r.followRoom(r.now); len(r.told)+len(r.room.hosts) > 0 || !r.wake.IsZero() {
		t.Errorf("with nothing watched, it looked at %d nodes and told %+v", len(r.room.hosts), r.told)
	}
	r.room.Set([]string{"p"})
	r.expect("a pod that waited before the watch", 1, 1, true)
	r.addNode("b", 1, "")
	if r.followRoom(r.now); len(r.told) != 1 || !r.wake.Equal(r.now.Add(recountGap)) {
		t.Errorf("right after a count, it told %+v and wakes after %s", r.told, r.wake.Sub(r.now))
	}
	r.expect("a second later", 2, 2, true)
}

// BenchmarkRecount has 5,000 nodes, and 10,000 pods of 100 sizes that fit none of them.
func BenchmarkRecount(b *testing.B) {
	r := newRoomRig(b)
	for i := range 5000 {
		r.addNode(fmt.Sprint("n", i), 1, "")
	}
	for size := range 100 {
		pod := r.addPod("", fmt.Sprint("cpu: ", 9+size), "", refusedStatus)
		for i := range 100 {
			pod.UID = types.UID(fmt.Sprint(size, "-", i))
			r.observe(pod, false)
		}
	}
	for name, change := range map[string]func(){"a pod": func() { r.room.changed = true }, "a node": func() { r.room.reshape("n1") }} {
		b.Run("after a change of "+name, func(b *testing.B) {
			for b.Loop() {
				change()
				r.now = r.now.Add(recountGap)
				r.followRoom(r.now)
			}
		})
	}
}
