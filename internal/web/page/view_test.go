package page_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

const longName = "compute-hall-b-rack-12-chassis-3-blade-0007"

// TestFindingANode has forty nodes of one name but for its number, one with a long name, and one that left a while ago.
func TestFindingANode(t *testing.T) {
	t.Parallel()
	s := setStage(t)
	left := grow.Event{Time: time.Now().Add(-20 * time.Minute), Kind: grow.Transition, Node: "OLD", Host: "old.example", TaskID: "old", Pool: "general", Cores: 8}
	came := left
	came.Time, came.To, came.Reason = left.Time.Add(-3*time.Minute), heartbeat.Provisioning, grow.ReasonDemand
	left.From, left.To, left.Reason = heartbeat.Provisioning, heartbeat.Closed, grow.ReasonReturned
	s.history.Observe([]grow.Event{came, left})
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("HPC-WIN-CN-%04d", i+1))
	}
	s.show(t, crowd(append(names, longName)...))

	b := testpage.Open(t, s.url+"?window=never&state=asleep")
	b.AwaitText("#node-count", "42 in the last hour")
	for _, check := range []func(*testpage.Tab){checkStoryOpensInView, checkURLHoldsTheView, checkAdviceToWiden, checkNamesAndOrder} {
		b.Visit(s.url)
		b.AwaitText("#node-count", "42 in the last hour")
		check(b)
	}
	// The controller no longer knows the node that left.
	b.CheckConduct("404")
}

func awaitQuery(b *testpage.Tab, query string) { b.Await(fmt.Sprintf("location.search === %q", query)) }

func goBack(b *testpage.Tab) { testpage.Evaluate[bool](b, `(history.back(), true)`) }

func checkStoryOpensInView(b *testpage.Tab) {
	b.Click("#node-2")
	b.AwaitText("#story-about", "64 cores · pool general")
	b.AwaitText("#story-title", "HPC-WIN-CN-0003")
	b.AwaitText(`.node[aria-selected="true"]`, "HPC-WIN-CN-0003")
	b.AwaitInView("#story")
	b.Photograph("story")

	b.Press("#node-list", kb.ArrowDown+kb.ArrowDown)
	b.AwaitText(".node.cursor", "HPC-WIN-CN-0005")
	awaitQuery(b, "?node=HPC-WIN-CN-0003")
	b.Press("#node-list", kb.Enter)
	b.AwaitText("#story-now", "HPC-WIN-CN-0005 is running")
	b.Resize(testpage.Phone)
	b.AwaitInView("#story")
	b.Resize(testpage.Laptop)

	b.Press("#story-close", kb.Escape)
	b.AwaitThat("#story", `e.hidden && document.activeElement.id === 'node-list'`)
	awaitQuery(b, "")
}

func checkURLHoldsTheView(b *testpage.Tab) {
	awaitControls := func(values string) {
		b.Await(fmt.Sprintf(`['#pool', '#window :checked', '#state', '#filter'].map((s) => document.querySelector(s).value).join() === %q`, values))
	}
	b.AwaitText("#pool", "general")
	b.Press("#pool", kb.End)
	b.Click(`[value="6h"] + span`)
	b.Press("#state", "Ru")
	b.Press("#filter", "cn-003")
	b.AwaitText("#node-count", "10 found in the last 6 hours")
	b.Click("#node-1")
	awaitQuery(b, "?pool=general&window=6h&state=running&filter=cn-003&node=HPC-WIN-CN-0031")

	b.Do(chromedp.Reload())
	awaitControls("general,6h,running,cn-003")
	b.AwaitText("#node-count", "10 found in the last 6 hours")
	b.AwaitText("#story-now", "HPC-WIN-CN-0031")

	goBack(b)
	b.AwaitThat("#story", `e.hidden && !document.querySelector('.node[aria-selected="true"]')`)
	goBack(b)
	awaitControls("general,6h,running,")
	b.AwaitText("#node-count", "41 found")
	goBack(b)
	awaitControls("general,6h,,")
	goBack(b)
	awaitControls("general,1h,,")
	goBack(b)
	awaitControls(",1h,,")
}

func checkAdviceToWiden(b *testpage.Tab) {
	b.Click(`[value="5m"] + span`)
	b.Press("#filter", "old")
	b.AwaitText("#no-nodes", "No node of that name was held in the last 5 minutes. Widen the window")
	b.Photograph("widen")
	b.Click("#widen")
	b.AwaitText("#node-count", "1 found in the last 7 days")
	b.Click("#node-0")
	b.AwaitText("#story-steps", "ReturnedThe lender has the machine again")
	b.AwaitText("#story-steps", "Arriving for 3 minBorrowed for queued work")
}

func checkNamesAndOrder(b *testpage.Tab) {
	const isWhole = `e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= e.closest('.name').getBoundingClientRect().right + 1`
	for _, screen := range []testpage.Screen{testpage.Laptop, testpage.Phone} {
		b.Resize(screen)
		b.Press("#node-list", kb.Home)
		b.AwaitText("#node-0 .name", "HPC-WIN-CN-0001")
		b.AwaitThat("#node-0 .name > :first-child", isWhole)
		b.AwaitThat("#node-0 .name > :last-child", isWhole)
		b.Press("#node-list", kb.End)
		b.AwaitText("#node-41 .name > :last-child", "0007")
		b.AwaitThat("#node-41 .name > :last-child", isWhole)
	}
	b.Await(`(scrollTo(0, 0), document.documentElement.scrollWidth <= innerWidth)`)
	b.AwaitInView("#why .headline")
	b.AwaitThat("#why", `[...document.querySelectorAll('.card')].every((card) => !card.checkVisibility() || card.offsetTop >= e.offsetTop)`)
}
