package page_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// patience is spent only by a test that fails.
const patience = 40 * time.Second

// tab is the page in a headless browser.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string

	lock               sync.Mutex
	console, requested []string
}

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	program := testneed.Program(t, "apt-get install chromium", "chromium", "chromium-browser", "google-chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// The test's own context ends too early for the browser to close in order.
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	b := &tab{t: t, ctx: ctx, url: url}
	must(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			b.note(&b.requested, sent.Request.URL)
		}
	}))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.note(&b.console, message.String())
		}
	}()
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return b
}

func (b *tab) note(list *[]string, item string) {
	b.lock.Lock()
	defer b.lock.Unlock()
	*list = append(*list, item)
}

func (b *tab) seen() (console, requested []string) {
	b.lock.Lock()
	defer b.lock.Unlock()
	return slices.Clone(b.console), slices.Clone(b.requested)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

func (b *tab) await(condition string) {
	b.t.Helper()
	wait := chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(25*time.Millisecond), chromedp.WithPollingTimeout(patience))
	if err := chromedp.Do(b.ctx, wait); err != nil {
		console, _ := b.seen()
		b.t.Fatalf("never true: %s: %v\nconsole: %q\npage:\n%s", condition, err, console, evaluate[string](b, "document.body.innerText"))
	}
}

// awaitText waits until the element is visible and has the text.
func (b *tab) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`((e) => e?.checkVisibility() && e.textContent.includes(%q))(document.querySelector(%q))`, text, selector))
}

func (b *tab) press(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
}

// checkConduct fails on any console message, which includes a breach of the
// content policy, and on any request that is not below the page's own URL.
func (b *tab) checkConduct() {
	b.t.Helper()
	console, requested := b.seen()
	if len(console) > 0 {
		b.t.Errorf("the console has %q", console)
	}
	if len(requested) == 0 {
		b.t.Error("no request was seen")
	}
	for _, url := range requested {
		if !strings.HasPrefix(url, b.url) {
			b.t.Errorf("requested %s, which is not below %s", url, b.url)
		}
	}
}
