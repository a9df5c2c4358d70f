package testpage

import (
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// notes is a list that the browser's events add to while the test reads it.
type notes struct {
	lock  sync.Mutex
	items []string
}

func (n *notes) add(item string) {
	n.lock.Lock()
	defer n.lock.Unlock()
	n.items = append(n.items, item)
}

func (n *notes) all() []string {
	n.lock.Lock()
	defer n.lock.Unlock()
	return slices.Clone(n.items)
}

func (b *Tab) watchConduct() {
	follow(chromedp.Events(b.ctx, network.RequestWillBeSent), func(sent network.EventRequestWillBeSent) { b.requested.add(sent.Request.URL) })
	follow(chromedp.Console(b.ctx), func(message chromedp.ConsoleMessage) { b.console.add(message.String()) })
}

// Visit goes to the page, whose address may have a query.
func (b *Tab) Visit(url string) {
	b.t.Helper()
	b.home, _, _ = strings.Cut(url, "?")
	b.Do(chromedp.Navigate(url))
}

// CheckConduct fails on any request that is not below the page's own address, and on any console
// message that has none of the excuses. A breach of the content policy is such a message.
func (b *Tab) CheckConduct(excuses ...string) {
	b.t.Helper()
	for _, message := range b.console.all() {
		if !slices.ContainsFunc(excuses, func(excuse string) bool { return strings.Contains(message, excuse) }) {
			b.t.Errorf("the console has %q", message)
		}
	}
	requested := b.requested.all()
	if len(requested) == 0 {
		b.t.Error("no request was seen")
	}
	for _, url := range requested {
		if !strings.HasPrefix(url, b.home) {
			b.t.Errorf("requested %s, which is not below %s", url, b.home)
		}
	}
}
