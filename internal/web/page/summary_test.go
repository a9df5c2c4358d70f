package page_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

func withRequests() *grow.Status {
	status := crowd("cn1", "cn2", "cn3", "cn4", "cn5", "cn6")
	hour := func(n time.Duration) time.Time { return status.Time.Add(n * time.Hour) }
	status.Unserved, status.MaxTotalNodes = grow.Amount{Nodes: 2}, 9

	general := &status.Pools[0]
	general.Demand, general.Lack = grow.Amount{Cores: 192}, grow.Amount{Cores: 128}
	general.Arriving, general.Busy, general.Idle = grow.Capacity{Nodes: 1, Cores: 64}, grow.Capacity{Nodes: 2, Cores: 128}, grow.Capacity{Nodes: 2, Cores: 128}
	general.WarmNodes, general.Unhealthy, general.Outdated, general.RecycleBefore = 2, 1, 3, status.Time
	status.Pools = append(status.Pools, grow.PoolStatus{
		PoolRecord: grow.PoolRecord{Name: "render"}, Limits: grow.Limits{MaxNodes: 8, MaxCores: grow.Unlimited},
		Ignored: []hpcclient.Ignored{{Cause: "held", Count: 2}},
	})

	status.Leases = []grow.LeaseStatus{
		{Lease: grow.Lease{Name: "paper", Pool: "render", Nodes: 4, From: hour(48)}, State: grow.LeaseScheduled, BeginsAt: hour(47)},
		{Lease: grow.Lease{Name: "past", Pool: "general", Nodes: 1, From: hour(-3), Until: hour(-2)}, State: grow.LeaseEnded},
		{
			Lease: grow.Lease{Name: "course", Pool: "general", Group: "students", Nodes: 4, From: hour(-1), Until: hour(1)},
			State: grow.LeaseShort, Hosts: []string{"cn1", "cn2"}, Coming: 1,
		},
	}
	status.Reclaims = []grow.ReclaimStatus{{Reclaim: grow.Reclaim{ID: 7, Nodes: 3, Returned: 1, By: hour(2), Force: true}, Outlook: grow.OnTime, MaxNodes: 4}}
	return status
}

func TestTheSummaryShowsLeasesReclaimsAndWarmNodes(t *testing.T) {
	t.Parallel()
	s := setStage(t)
	s.show(t, withRequests())
	b := testpage.Open(t, s.url)
	awaitTitles := func(titles string) {
		b.Await(fmt.Sprintf(`[...document.querySelectorAll('.request b')].map((title) => title.textContent).join() === %q`, titles))
	}

	b.AwaitText("#figures", "Queued demand192 cores + 2 nodes128 cores still to find2 nodes that no pool serves2 waiting jobs borrow nothing")
	b.AwaitText("#figures", "Held6 nodes384 cores; at most 9 nodes1 unhealthy3 outdated; being recycled")
	b.AwaitText("#figures", "Idle2 nodes128 cores; 2 kept warm")
	awaitTitles("Lease course,Reclaim 7,Lease paper")
	b.AwaitText(".request.attention", "short2 of 4 nodes ready, 1 arriving")
	b.AwaitText(".request.attention", "general · group students")
	b.AwaitThat(".request.attention .meter .busy", `Math.abs(e.offsetWidth - e.parentElement.offsetWidth / 2) < 2`)
	b.AwaitText(".request.waiting", "on time1 of 3 machines back")
	b.AwaitText(".request.waiting", "all pools · forced")
	b.AwaitText(".request.ok", "until deleted · render")
	b.AwaitText("#explanation", "Lease course is short")
	b.AwaitText("#explanation", "Reclaim 7 wants 3 machines back")
	b.AwaitThat("#explanation", `!e.textContent.includes('Lease paper')`)
	b.Photograph("requests")

	b.Press("#details", " ")
	b.AwaitText("#explanation", "Lease paper is to have 4 nodes ready")

	b.Visit(s.url + "?pool=render")
	awaitTitles("Reclaim 7,Lease paper")
	b.AwaitText("#figures", "Queued demand0 cores2 waiting jobs borrow nothingHeld0 nodes0 cores; at most 8 nodesArriving")

	many := withRequests()
	for i := range 20 {
		many.Leases = append(many.Leases, grow.LeaseStatus{Lease: grow.Lease{Name: fmt.Sprint("l", i), Pool: "render", Nodes: 1}, State: grow.LeaseReady})
	}
	s.show(t, many)
	b.AwaitText("#requests .more", "And 14 more")
	b.CheckConduct()
}
