package explain

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender"
)

func TestNoReasonThatKubernetesGivesIsExplainedInTheWordsOfMesos(t *testing.T) {
	onlyMesos := []heartbeat.Reason{grow.ReasonSizeUnknown, grow.ReasonNamesake, grow.ReasonNamesakesUnknown, grow.ReasonMesosSlow, grow.ReasonFrameworkRemoved}
	all := slices.Collect(maps.Keys(remedies))
	for _, known := range grow.Reasons() {
		all = append(all, known.Reason)
	}
	for _, why := range all {
		text := meaning(why) + ". " + View{Lender: lender.Kubernetes}.remedy(why, names{})
		if mesosWord.MatchString(text) && !slices.Contains(onlyMesos, why) {
			t.Errorf("%s: %s", why, text)
		}
	}
}

func TestWhatOnlyKubernetesBringsAbout(t *testing.T) {
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	alert := func(why heartbeat.Reason, detail string) []grow.Event {
		return []grow.Event{{Time: now, Reason: why, Detail: detail}}
	}
	short := func(blocked heartbeat.Reason, declined ...heartbeat.Reason) []grow.PoolStatus {
		p := grow.PoolStatus{PoolRecord: grow.PoolRecord{Name: "cpu"}, Lack: grow.Amount{Nodes: 1}, WantingSince: now, Blocked: blocked}
		for _, why := range declined {
			p.Refusals = append(p.Refusals, grow.Refusal{Reason: why, Count: 1, Example: "cn1"})
		}
		return []grow.PoolStatus{p}
	}
	for _, test := range []struct {
		scenario
		status grow.Status
	}{{
		scenario{name: "standby", level: Waiting, want: []string{"only a standby", "other holds the Lease", "--addr"}, never: []string{"--kubeconfig"}},
		grow.Status{
			Standby: true,
			Alerts:  alert(grow.ReasonMesosDisconnected, "this controller stands by, since other holds the Lease hpc/hpcpool"),
			Pools:   short(grow.ReasonMesosDisconnected),
		},
	}, {
		scenario{name: "outage", level: Attention, want: []string{"no subscription to Kubernetes", "--kubeconfig"}, never: []string{"standby"}},
		grow.Status{Alerts: alert(grow.ReasonMesosDisconnected, "connection refused")},
	}, {
		scenario{name: "refusals", level: Attention, want: []string{
			"exceeded quota", "Pod Security", "1 with a taint, 1 cordoned or not ready, 1 while launches are refused", "--tolerate", "kubectl uncordon cn1",
		}},
		grow.Status{
			Connected: true, Alerts: alert(grow.ReasonLaunchRefused, "exceeded quota"),
			Pools: short("", grow.ReasonTainted, grow.ReasonUnschedulable, grow.ReasonLaunchRefused),
		},
	}} {
		t.Run(test.name, func(t *testing.T) {
			test.status.Time, test.status.DemandKnown = now, true
			sections := View{Status: test.status, Lender: lender.Kubernetes}.All()
			test.check(t, sections[0].Level, flatten(sections))
		})
	}
}
