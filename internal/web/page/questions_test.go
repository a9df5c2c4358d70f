package page_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

func TestASetupsOutputAndAJobsIdStayText(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror=alert(1)>`
	output := strings.Repeat("installing\n", 12) + "  " + hostile + "\n" + strings.Repeat("long", 40) + "\nmount.nfs: access denied by server"
	s := setStage(t)
	status := crowd("cn1")
	status.Hosts = []grow.HostRecord{{Host: "cn2.example", Failures: 1, Until: status.Time.Add(time.Hour), Cause: "status 11", Output: output}}
	s.show(t, status)
	failure := grow.Event{Time: status.Time, Kind: grow.Noticed, Reason: grow.ReasonSetupOutput, Pool: "general", Node: "CN2", Output: output}
	other := failure
	other.Node, other.Output = "CN3", "disk full"
	s.server.Observe([]grow.Event{other, failure})
	b := testpage.Open(t, s.url+"?node=cn2")

	b.AwaitText("#story-about", "Not held in the last hour")
	for _, place := range []string{"#events", "#story-now"} {
		b.AwaitThat(place+" .output pre", fmt.Sprintf(`e.innerText === %q && e.scrollWidth <= e.clientWidth`, output))
		// It is too long to show whole, and its end is what shows.
		b.AwaitThat(place+" .output", `e.scrollHeight > e.clientHeight && e.firstChild.getBoundingClientRect().bottom <= e.getBoundingClientRect().bottom + 1`)
	}
	b.AwaitText("#events li + li .output", "disk full")
	b.CheckConduct()

	b.Press("#job", hostile+kb.Enter)
	b.AwaitText("#job-answer", `Job "`+hostile+`" was neither waiting nor running`)
	b.Photograph("questions")
	b.Await(`!document.querySelector('main img')`)
	goBack(b)
	b.AwaitThat("#job", `e.value === '' && !document.querySelector('#job-answer').checkVisibility()`)

	b.Visit(s.url + "?node=cn1x")
	b.AwaitText("#story-now", `There is no node "cn1x" now; did you mean cn1?`)
	b.CheckConduct("404")
}
