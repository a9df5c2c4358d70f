package head

import (
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// quirkProbes show each quirk: what a probe sees contains one text without the
// quirk and the other with it.
var quirkProbes = map[string]struct {
	probe         func(*rig) string
	without, with string
}{
	"subtracts-free-cores":    {demandBeyondOneNode, `"CoresToGrow":9.0`, `"CoresToGrow":1.0`},
	"demand-lag":              {demandJustAfterItIsMet, `"CoresToGrow":0.0`, `"CoresToGrow":1.0`},
	"default-key-absent":      {asks(GrowDecision, ""), `{"default":`, `200 {}`},
	"default-key-capitalised": {asks(GrowDecision, ""), `"default"`, `"Default"`},
	"zero-keys-listed":        {asks(GrowDecision, ""), `{"default":`, `{"ComputeNodes":`},
	"group-keys-upper-case": {func(r *rig) string {
		r.submit(Job{Cores: 1, Group: "Render"})
		return r.call(GrowDecision, "")
	}, "Render", "RENDER"},
	"idle-omits-offline": {func(r *rig) string {
		r.online("a")
		r.call(TakeOffline, nodeA)
		r.wait(step)
		return r.call(CheckIdle, nodeA)
	}, `"A"`, "[]"},
	"idle-lists-error": {func(r *rig) string {
		r.AddStaleEntry("a", Online)
		return r.call(CheckIdle, nodeA)
	}, "[]", `"A"`},
	"odd-idle-fields":          {asks(CheckIdle, nodeA), `Z","ServerName":"HEAD01"`, `)/","ServerName":1.0`},
	"unknown-names-fail-batch": {asks(TakeOffline, both), "A:Draining", "400 "},
	"wrong-state-is-error":     {asks(BringOnline, nodeA), "200 ", "400 "},
	"offline-at-once":          {whileDraining(CheckIdle), "[]A:Draining", "[]A:Offline/OK"},
	"online-while-draining":    {whileDraining(BringOnline), "A:Draining", "A:Starting"},
	"remove-online-refused":    {asks(RemoveNodes, nodeA), "A:Removing", "400 "},
	"groups-only-offline": {func(r *rig) string {
		return asks("POST node-groups/LinuxNodes", nodeA)(r) + r.call(ListStatus, "")
	}, `"LinuxNodes"]`, `["ComputeNodes"]`},
	"group-created-twice":    {asks(CreateGroup, `{"name":"computenodes"}`), "400 ", "200 "},
	"replies-operation-ids":  {asks(TakeOffline, nodeA), `["A"]`, "-4"},
	"auto-template":          {newcomer, "Unknown", "Provisioning"},
	"health-lags-online":     {asks(ListStatus, ""), "Online/OK", "Online/Transitional"},
	"unapproved-ungrouped":   {newcomer, `["ComputeNodes"]`, `"Groups":[]`},
	"long-names":             {newcomer, `"A-VERY-LONG-HOS"`, `"A-VERY-LONG-HOST-NAME"`},
	"empty-template":         {newcomer, `"NodeTemplate":null`, `"NodeTemplate":""`},
	"no-get-exact":           {asks(ExactStatus, `{"nodeNames":["A"]}`), "200 ", "404 "},
	"group-filter-substring": {asks(ListGroups+"?nodeGroupName=linux", ""), "[]", `["LinuxNodes"]`},
	"unapproved-hides-error": {func(r *rig) string {
		r.AddStaleEntry("a", Unknown)
		return r.nodes()
	}, "Error", "Unapproved"},
	"no-login-over-tls13": {func(r *rig) string {
		r.tlsVersion = tls.VersionTLS13
		return r.call(ListNodes, "")
	}, "200 ", "dropped"},
}

// asks makes one request while node A is Online.
func asks(route Route, body string) func(*rig) string {
	return func(r *rig) string {
		r.online("a")
		return r.call(route, body) + r.nodes()
	}
}

func whileDraining(route Route) func(*rig) string {
	return func(r *rig) string {
		r.submit(Job{Cores: 1})
		asks(TakeOffline, nodeA)(r)
		return r.call(route, nodeA) + r.nodes()
	}
}

func newcomer(r *rig) string {
	r.boot(world.Agent{Host: "a-very-long-host-name.corp", Cores: 1})
	return r.call(ListStatus, "")
}

func demandBeyondOneNode(r *rig) string {
	r.submit(Job{Cores: 9})
	return asks(GrowDecision, "")(r)
}

func demandJustAfterItIsMet(r *rig) string {
	r.submit(Job{Cores: 1})
	seen := asks(GrowDecision, "")(r)
	r.wait(usualDemandLag)
	r.expectPart(r.call(GrowDecision, ""), `"CoresToGrow":0.0`)
	return seen
}

func TestEveryQuirkShows(t *testing.T) {
	for _, name := range QuirkNames() {
		t.Run(name, func(t *testing.T) {
			c, ok := quirkProbes[name]
			var quirks Quirks
			if err := quirks.Set(name); err != nil || !ok {
				t.Fatalf("has a probe: %v; Set: %v", ok, err)
			}
			withHead(t, Quirks{}, func(r *rig) { r.expectPart(c.probe(r), c.without) })
			withHead(t, quirks, func(r *rig) { r.expectPart(c.probe(r), c.with) })
		})
	}
}

func TestSettingQuirksByName(t *testing.T) {
	var quirks Quirks
	if err := quirks.Set("demand-lag=5s"); err != nil || quirks != (Quirks{DemandLag: 5 * time.Second}) {
		t.Errorf("got %+v, %v", quirks, err)
	}
	for name, want := range map[string]string{"long-name": "long-names", "demand-lag=5": "demand-lag=5s", "demand-lag=-1s": "give a duration"} {
		if err := quirks.Set(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Set(%q) = %v, want a mention of %q", name, err, want)
		}
	}
}
