// Package testpage drives the live page in a headless Chromium.
package testpage

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// patience is spent only by a test that fails.
const patience = 60 * time.Second

// Screen is the size of a browser's window.
type Screen struct{ Width, Height int64 }

// The screens. A tab starts as a Laptop's.
var (
	Laptop = Screen{1280, 800}
	Phone  = Screen{360, 740}
)

// Tab is a browser with one tab. Its methods end the test if they fail.
type Tab struct {
	t   *testing.T
	ctx context.Context
	// home is the address that was last visited, without its query.
	home               string
	console, requested notes
}

// Need ends the test as [testneed.Missing] does, unless there is a browser.
func Need(t *testing.T) (program string) {
	t.Helper()
	return testneed.Program(t, "apt-get install chromium", "chromium", "chromium-browser", "google-chrome")
}

// Open starts a browser at the address.
func Open(t *testing.T, url string) *Tab {
	t.Helper()
	b := Start(t)
	b.Visit(url)
	return b
}

// Start starts a browser at an empty page. A wrapper, such as nsenter's full path and its flags, goes before the command.
func Start(t *testing.T, wrapper ...string) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Need(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(patience))
	if len(wrapper) > 0 {
		options = append(options, chromedp.ModifyCmdFunc(func(command *exec.Cmd) {
			command.Path, command.Args = wrapper[0], slices.Concat(wrapper, command.Args)
		}))
	}
	// The test's own context ends too early for the browser to close in order.
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	b := &Tab{t: t, ctx: ctx}
	// The browser lives as long as the context of the first call, so that one has no time limit.
	b.must(chromedp.Do(ctx))
	b.watchConduct()
	b.Do(chromedp.EmulateViewport(Laptop.Width, Laptop.Height))
	return b
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// follow handles the events in the background, until the tab closes.
func follow[Event any](events iter.Seq2[Event, error], handle func(Event)) {
	go func() {
		for event, err := range events {
			if err != nil {
				return
			}
			handle(event)
		}
	}()
}

// Do runs chromedp's own actions.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// Evaluate gives the value of a JavaScript expression, or of the promise that it makes.
func Evaluate[T any](b *Tab, expression string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

// Await waits until a JavaScript expression is true.
func (b *Tab) Await(condition string) {
	b.t.Helper()
	wait := chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(patience))
	// The page keeps that time, which it cannot do if it hangs.
	ctx, cancel := context.WithTimeout(b.ctx, 2*patience)
	defer cancel()
	if err := chromedp.Do(ctx, wait); err != nil {
		b.t.Fatalf("never true: %s: %v\nconsole: %q\npage:\n%s", condition, err, b.console.all(), Evaluate[string](b, "document.body.innerText"))
	}
}

// AwaitThat waits until the selector finds an element, e, of which the condition is true.
func (b *Tab) AwaitThat(selector, condition string) {
	b.t.Helper()
	b.Await(fmt.Sprintf(`((e) => e && (%s))(document.querySelector(%q))`, condition, selector))
}

// AwaitText waits until the element is shown and has the text.
func (b *Tab) AwaitText(selector, text string) {
	b.t.Helper()
	b.AwaitThat(selector, fmt.Sprintf(`e.checkVisibility() && e.textContent.includes(%q)`, text))
}

// AwaitInView waits until all of the element is on the screen.
func (b *Tab) AwaitInView(selector string) {
	b.t.Helper()
	b.AwaitThat(selector, `((box) => box.height > 0 && box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)(e.getBoundingClientRect())`)
}

// Press gives the element the focus, and then the keys.
func (b *Tab) Press(selector, keys string) {
	b.t.Helper()
	b.Do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// Click scrolls to the element, and clicks it.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Resize changes the window, and waits for the page to follow.
func (b *Tab) Resize(screen Screen) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(screen.Width, screen.Height))
	// The page redraws in the frame after the one in which its size changed.
	Evaluate[float64](b, `new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))`)
}

// Prefer sets the colour scheme: light or dark.
func (b *Tab) Prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}
