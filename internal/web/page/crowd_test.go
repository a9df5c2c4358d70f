package page_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

func TestAStandbyBecomesActiveWith10000Nodes(t *testing.T) {
	t.Parallel()
	s := setStage(t)
	b := testpage.Open(t, s.url)

	b.AwaitText("#banner", "This controller is a standby.")
	b.AwaitText("#no-samples", "No figures")
	b.Photograph("standby")

	const hostile = `"><img src=x onerror=alert(1)><script>alert(2)</script>`
	names := []string{hostile}
	for i := 1; i < 10_000; i++ {
		names = append(names, fmt.Sprint("cn", i))
	}
	status := crowd(names...)
	status.Nodes[7000].State = heartbeat.Draining
	s.show(t, status)
	b.AwaitText("#node-count", "10,000 in the last hour")
	b.Await(`document.querySelector('#banner').textContent === ''`)

	b.Press("#node-list", kb.Home+kb.Enter)
	b.AwaitText(".node .name", hostile)
	b.AwaitText("#story-title", hostile)
	b.AwaitText("#story-now", hostile)
	b.Await(`!document.querySelector('main :is(img, script)')`)

	b.Press("#node-list", kb.End)
	b.AwaitText(".node.cursor", "cn9999")
	if rows := testpage.Evaluate[int](b, `document.querySelectorAll('.node').length`); rows > 50 {
		t.Errorf("%d rows exist, though few are in view", rows)
	}
	b.Photograph("crowd")

	b.Press("#filter", "CN700")
	b.AwaitText("#node-count", "11 found")
	b.Press("#state", "D")
	b.AwaitText("#node-count", "1 found")
	b.AwaitText(".node", "cn7000draining")
	b.Press("#filter", "1")
	b.AwaitText("#no-nodes", "No node of that name is draining now. Choose another state.")

	largest := testpage.Evaluate[int](b, `Math.max(...performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize))`)
	if largest == 0 || largest > 32<<10 {
		t.Errorf("the largest reply had %d bytes", largest)
	}

	burst := func(count int, why heartbeat.Reason) {
		s.server.Observe(slices.Repeat([]grow.Event{{Time: time.Now(), Kind: grow.Transition, Reason: why, Node: "cn1"}}, count))
	}
	burst(1000, "joined")
	b.Do(chromedp.Reload())
	b.AwaitText("#events", "joined999 more like this")
	burst(10_000, "idle")
	b.AwaitText("#events", "idleat least 4,095 more like this")
	b.CheckConduct()
}
