package page_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

// behindPrefix serves the page as a site's reverse proxy would.
func behindPrefix(t *testing.T, pageURL string) string {
	t.Helper()
	target, err := url.Parse(pageURL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(http.StripPrefix("/tools/hpcpool", proxy))
	t.Cleanup(server.Close)
	return server.URL + "/tools/hpcpool/"
}

func TestThePageFollowsALiveController(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror=alert(1)>`
	gpu := lab.Machines("gpu", 1, 16, lab.Attribute{Name: "node_group", Value: "Render"})
	gpu[0].GPUs = 1
	cluster := startLab(t, lab.Options{Agents: append(lab.Machines("cn", 2, 8), gpu...)})
	pageURL, stop := startDaemon(t, cluster, "pools: [{name: general}, {name: render, node_group: Render, min_gpus: 1}]")
	b := testpage.Open(t, behindPrefix(t, pageURL))

	b.AwaitText("#connections", "Controller activeMesos connectedHead node answering")
	b.AwaitText("#no-nodes", "No node was held in the last hour.")
	b.Photograph("empty")
	awaitFinishedStep(b)

	cluster.Submit(lab.Job{Nodes: 1, Group: "Render"})
	// The next job could otherwise take that node.
	b.AwaitText("#figures", "Busy1 node")
	cluster.Submit(lab.Job{Cores: 16})
	cluster.SetDemand(hostile, lab.Demand{Cores: 4})
	b.AwaitText("#figures", "Held3 nodes32 cores")
	b.AwaitText("#figures", "Queued demand4 cores4 cores that no pool serves")
	b.AwaitText("#figures", "Arriving0 nodes0 coresBusy3 nodes32 coresIdle0 nodes")
	b.Await(`[...document.querySelectorAll('.present > :first-child')].map((word) => word.textContent).join() === 'busy,busy,busy'`)
	b.AwaitText(".unit + .unit .readout", "Held3Arriving0Idle0Busy3")
	b.AwaitText("#events", "went from provisioning to running")
	b.AwaitText("#explanation", "Pool render")
	b.Await(`[...document.querySelectorAll('.plot path:is(.busy, .provisioning)')].some((area) => area.getBBox().height > 50)`)

	b.AwaitText("#alerts", hostile)
	b.AwaitText("#explanation", hostile)
	b.AwaitText("#events", hostile)
	b.Await(`!document.querySelector('main img')`)

	b.Press("#warnings", " ")
	b.Await(`[...document.querySelectorAll('#events code')].map((reason) => reason.textContent).join() === 'unserved-demand'`)

	b.Press("#pool", kb.End)
	b.AwaitText("#figures", "Held1 node16 cores")
	b.AwaitText("#node-count", "1 in the last hour")
	b.Await(`!document.querySelector('#explanation').textContent.includes('Pool general')`)
	b.Press("#node-list", kb.Enter)
	b.AwaitText("#story-steps", "Borrowed for queued work")
	b.AwaitText("#story-steps", "It joined the head")
	b.AwaitText("#story-now", "Node GPU01")
	b.AwaitThat("#story-now", `e.children.length === 1`)
	b.Press("#chart", kb.Home)
	b.AwaitText(".readout", "Held0Arriving0Idle0Busy0")
	b.Photograph("alert")

	checkLooks(t, b)
	checkHiddenTabIsQuiet(t, b)
	b.CheckConduct()

	stop()
	b.AwaitText("#banner", "The controller is unreachable.")
	b.AwaitText("#figures", "Held1 node")
	b.AwaitText("#why-title", "As of ")
	b.Await(`(scrollTo(0, document.body.scrollHeight), scrollY > 500)`)
	b.AwaitInView("#banner")
	b.Photograph("unreachable")
}

// awaitFinishedStep returns once nothing that happens can change the chart's first figures.
func awaitFinishedStep(b *testpage.Tab) {
	b.AwaitText("#moment", "At ")
	latest := testpage.Evaluate[string](b, `document.querySelector('#moment').textContent`)
	b.AwaitThat("#moment", fmt.Sprintf(`e.textContent !== %q`, latest))
}

func checkLooks(t *testing.T, b *testpage.Tab) {
	t.Helper()
	const red = `((part) => parseInt(getComputedStyle(document.body)[part].slice(4)))`
	b.Prefer("dark")
	b.Await(fmt.Sprintf(`%s('backgroundColor') < 50 && %[1]s('color') > 200`, red))
	b.Prefer("light")
	b.Await(fmt.Sprintf(`%s('backgroundColor') > 200 && %[1]s('color') < 50`, red))

	b.Resize(testpage.Phone)
	b.Await(`document.documentElement.scrollWidth <= innerWidth`)
}

// A headless tab is never hidden, so this tells the page that it is. Timers
// fire in order, so one of the page's would come before the one that ends the wait.
func checkHiddenTabIsQuiet(t *testing.T, b *testpage.Tab) {
	t.Helper()
	whileHidden := testpage.Evaluate[int](b, `(async () => {
		window.requests = 0;
		const send = fetch;
		window.fetch = (url, options) => { requests += /status|history/.test(url); return send(url, options); };
		const hide = (value) => {
			Object.defineProperty(document, 'hidden', { value, configurable: true });
			document.dispatchEvent(new Event('visibilitychange'));
		};
		hide(true);
		await new Promise((resolve) => setTimeout(resolve, 1200));
		const counted = requests;
		hide(false);
		return counted;
	})()`)
	if whileHidden != 0 {
		t.Errorf("a hidden tab made %d requests", whileHidden)
	}
	b.Await(`requests > 0`)
}
