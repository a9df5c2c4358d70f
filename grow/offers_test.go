package grow_test

import (
	"regexp"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestOffersAreTakenUntilTheDemandIsCovered(t *testing.T) {
	for name, test := range map[string]struct {
		provisioning bool
		demand       hpcclient.Demand
		sizes        []int
		want         string
	}{
		"one core":                      {demand: hpcclient.Demand{Cores: 1}, sizes: []int{4}, want: "a"},
		"no demand":                     {sizes: []int{4}},
		"the first two":                 {demand: hpcclient.Demand{Cores: 2}, sizes: []int{1, 1, 1}, want: "a b"},
		"all, with one on its way":      {provisioning: true, demand: hpcclient.Demand{Cores: 5}, sizes: []int{1, 1, 1}, want: "early a b c"},
		"one, with one on its way":      {provisioning: true, demand: hpcclient.Demand{Cores: 2}, sizes: []int{1, 1, 1}, want: "early a"},
		"a fraction rounds up":          {demand: hpcclient.Demand{Cores: 4.01}, sizes: []int{4, 4, 4}, want: "a b"},
		"nodes, whatever their cores":   {demand: hpcclient.Demand{Nodes: 2}, sizes: []int{16, 4, 16}, want: "a b"},
		"sockets":                       {demand: hpcclient.Demand{Sockets: 1.5}, sizes: []int{8, 8, 8}, want: "a b"},
		"units add up":                  {demand: hpcclient.Demand{Cores: 9, Nodes: 1, Sockets: 1}, sizes: []int{8, 8, 8, 8, 8}, want: "a b c d"},
		"the least waste":               {demand: hpcclient.Demand{Cores: 6}, sizes: []int{64, 8, 16}, want: "b"},
		"no waste beats one machine":    {demand: hpcclient.Demand{Cores: 12}, sizes: []int{16, 8, 4}, want: "b c"},
		"then the fewest machines":      {demand: hpcclient.Demand{Cores: 16}, sizes: []int{8, 8, 16}, want: "c"},
		"cores beside a node that fits": {demand: hpcclient.Demand{Cores: 30, Nodes: 1}, sizes: []int{32, 4, 64}, want: "a b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			if test.provisioning {
				r.AddHost("early", 1).BootTime = hour
				r.demand(hpcclient.Demand{Cores: 1})
				r.Run(5 * second)
				r.demand(hpcclient.Demand{})
				r.Run(5 * second)
			}
			for i, cores := range test.sizes {
				r.AddHost(string(rune('a'+i)), cores).BootTime = hour
			}
			r.demand(test.demand)
			r.Run(10 * minute)
			r.wantHosts(test.want)
		})
	}
}

func TestWhichMachinesAPoolTakes(t *testing.T) {
	group := func(name string) func(*grow.Pool) { return func(p *grow.Pool) { p.NodeGroup = name } }
	constraint := func(c grow.Constraint) func(*grow.Pool) {
		c.Attribute = "rack"
		return func(p *grow.Pool) { p.Constraints = []grow.Constraint{c} }
	}
	for name, test := range map[string]struct {
		pool       func(*grow.Pool)
		host       func(rig, *sim.Host)
		attributes []string
		refusal    string
	}{
		"os in another case":         {attributes: []string{"os:Windows_Server"}},
		"another os":                 {attributes: []string{"os:linux"}, refusal: "wrong-os"},
		"no os":                      {attributes: []string{"os:"}, refusal: "wrong-os"},
		"any group without one":      {attributes: []string{"node_group:Ng1"}},
		"a private group":            {attributes: []string{"node_group:_mine"}, refusal: "wrong-group"},
		"a private group by name":    {pool: group("_Mine"), attributes: []string{"node_group:_mine"}},
		"another group":              {pool: group("Ng1"), attributes: []string{"node_group:Ng2"}, refusal: "wrong-group"},
		"a repeated attribute":       {pool: group("Ng1"), attributes: []string{"node_group:Ng2", "node_group:NG1"}},
		"a group that is a number":   {pool: group("007"), attributes: []string{"node_group:7"}},
		"a group that lost a space":  {pool: group("Render Farm"), attributes: []string{"node_group:RenderFarm"}},
		"fewer CPUs than cores":      {attributes: []string{"cores:9"}, refusal: "not-whole"},
		"0.1 short":                  {host: func(_ rig, h *sim.Host) { h.TenantCPUs = 0.1 }},
		"0.2 short":                  {host: func(_ rig, h *sim.Host) { h.TenantCPUs = 0.2 }, refusal: "not-whole"},
		"in two offers":              {host: func(_ rig, h *sim.Host) { h.Split = true }},
		"whole by its totals":        {attributes: []string{"cores:"}},
		"a cores attribute in words": {attributes: []string{"cores:NaN"}},
		"a part by its totals":       {attributes: []string{"cores:"}, host: func(_ rig, h *sim.Host) { h.TenantCPUs = 4 }, refusal: "not-whole"},
		"no size to be had":          {attributes: []string{"cores:"}, host: func(r rig, _ *sim.Host) { r.Mesos.NoOperatorAPI = true }, refusal: "size-unknown"},
		"an address for a name":      {host: func(_ rig, h *sim.Host) { h.Name = "10.0.0.7" }, refusal: "bad-host-name"},
		"a path for a name":          {host: func(_ rig, h *sim.Host) { h.Name = `..\cn1` }, refusal: "bad-host-name"},
		"someone else's name":        {host: func(r rig, _ *sim.Host) { r.Head.AddForeignNode("CN1", "ComputeNodes") }, refusal: "name-collision"},
		"another controller's node":  {host: func(r rig, _ *sim.Host) { r.Head.AddForeignNode("CN1", "Mesos") }, refusal: "name-collision"},
		"one of":                     {pool: constraint(grow.Constraint{OneOf: []string{"a", "b"}}), attributes: []string{"rack:B"}},
		"not one of":                 {pool: constraint(grow.Constraint{OneOf: []string{"a"}}), attributes: []string{"rack:c"}, refusal: "constraint"},
		"excluded":                   {pool: constraint(grow.Constraint{NoneOf: []string{"a"}}), attributes: []string{"rack:a"}, refusal: "constraint"},
		"nothing to exclude":         {pool: constraint(grow.Constraint{NoneOf: []string{"a"}})},
		"a pattern":                  {pool: constraint(grow.Constraint{Pattern: regexp.MustCompile(`^r\d$`)}), attributes: []string{"rack:r7"}},
		"nothing for the pattern":    {pool: constraint(grow.Constraint{Pattern: regexp.MustCompile(`.*`)}), refusal: "constraint"},
		"too few cores":              {pool: func(p *grow.Pool) { p.MinCores = 9 }, refusal: "too-small"},
		"too little memory":          {pool: func(p *grow.Pool) { p.MinMemoryMB = 1 << 20 }, refusal: "too-small"},
		"no GPU":                     {pool: func(p *grow.Pool) { p.MinGPUs = 1 }, refusal: "too-small"},
		"a GPU asked for":            {pool: func(p *grow.Pool) { p.MinGPUs = 1 }, host: func(_ rig, h *sim.Host) { h.GPUs = 2 }},
		"a GPU allowed":              {pool: func(p *grow.Pool) { p.AllowGPUs = true }, host: func(_ rig, h *sim.Host) { h.GPUs = 2 }},
		"a GPU not asked for":        {host: func(_ rig, h *sim.Host) { h.GPUs = 2 }, refusal: "has-gpus"},
		"more than the cores left":   {pool: func(p *grow.Pool) { p.Limits.MaxCores = 7 }, refusal: "at-maximum"},
	} {
		t.Run(name, func(t *testing.T) {
			p := sim.Pool("")
			if test.pool != nil {
				test.pool(&p)
			}
			r := start(t, p)
			h := r.AddHost("cn1.corp", 8, test.attributes...)
			if test.host != nil {
				test.host(r, h)
			}
			r.demand(hpcclient.Demand{Cores: 1})
			r.Run(4 * second)
			want(r, "borrowed", h.Borrowed(), test.refusal == "")
			if test.refusal != "" {
				r.Run(2 * minute)
				want(r, "refusals", r.refusals(), "1 "+test.refusal)
				want(r, "times it was logged", len(r.events(grow.Declined, heartbeat.Reason(test.refusal))), 1)
			}
		})
	}
}

func TestOnlyOneOfTwoHostsWithOneNameIsTaken(t *testing.T) {
	for _, twins := range [][2]string{{"cn1.a.example", "CN1.b.example"}, {"render-farm-node-1", "render-farm-node-2"}} {
		r := start(t)
		r.AddHost(twins[0], 8)
		r.AddHost(twins[1], 8)
		r.AddHost("other", 8)
		job := r.Head.Submit(sim.Job{Nodes: 2})
		r.await("the job starts", 10*second, job.Running)
		r.Head.Submit(sim.Job{Nodes: 1})
		r.Run(minute)
		r.wantLaunches(2)
		want(r, "refusals", r.refusals(), "1 name-collision")
	}
}

func TestMachinesThatCanNeverMatchAreFilteredUntilTheConfigChanges(t *testing.T) {
	r := start(t)
	r.AddHosts("web", 10, 8, "os:linux")
	r.demand(hpcclient.Demand{Cores: 1})
	r.Run(4 * minute)
	want(r, "offers", r.Mesos.OffersSent, 10)

	r.Reconfigure(sim.Config(pool("", func(p *grow.Pool) { p.OS = "linux" })))
	r.Run(2 * second)
	r.wantHeld(1)
}

func TestOffersAreAnsweredWhileTheHeadHangs(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 5, 8)
	r.demand(hpcclient.Demand{Cores: 8})
	r.await("offers", 5*second, func() bool { return r.Mesos.OffersSent > 0 })
	r.Head.Fault = sim.Hangs
	r.Run(minute)
	r.wantLaunches(0)
	want(r, "offers suppressed", r.Mesos.Suppressed(), true)
	r.wantAlert("demand-unknown", true)

	r.Head.Fault = ""
	r.await("a launch", 25*second, func() bool { return len(r.Mesos.Tasks) == 1 })
}

func TestAConstraintOnAnAttributeThatNoMachineHasIsReportedOnce(t *testing.T) {
	for attribute, warnings := range map[string]int{"rack": 0, "rakc": 1} {
		r := start(t, pool("", func(p *grow.Pool) { p.Constraints = []grow.Constraint{{Attribute: attribute, NoneOf: []string{"r7"}}} }))
		r.AddHosts("cn", 2, 8, "rack:r1")
		r.demand(hpcclient.Demand{Cores: 100})
		r.Run(5 * minute)
		want(r, "warnings", len(r.events(grow.Noticed, "config-warning")), warnings)
	}
}
