package page_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hpcpool/hpcpool/internal/lab"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save pictures of the page; docs/page.png is lively-light.png, cut to 256 colours")

// photograph saves the page in light, in dark and in a narrow window, if that was asked for.
func (b *tab) photograph(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"light", "light", 1280}, {"dark", "dark", 1280}, {"narrow", "light", 400}} {
		b.prefer(look.scheme)
		b.do(chromedp.EmulateViewport(look.width, 900), chromedp.Sleep(1200*time.Millisecond))
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o644))
	}
	b.do(chromedp.EmulateViewport(1280, 900))
}

// TestLivelyCluster plays a minute and a half of work in real time, for the picture in the README.
func TestLivelyCluster(t *testing.T) {
	if *screenshots == "" {
		t.Skip("takes pictures: give -screenshots FOLDER")
	}
	gpus := lab.Machines("gpu", 4, 32, lab.Attribute{Name: "node_group", Value: "Render"})
	for i := range gpus {
		gpus[i].GPUs = 4
	}
	machines := slices.Concat(lab.Machines("cn", 10, 16), gpus, lab.Machines("web", 3, 8, lab.Attribute{Name: "os", Value: "linux"}))
	for i := range machines {
		machines[i].ExtraBootTime = time.Duration(i*7%5) * time.Second
	}
	cluster := startLab(t, lab.Options{Agents: machines, BootTime: 4 * time.Second, StepTime: time.Second})
	url, _ := startDaemon(t, cluster, `
settle_time: 1s
idle_timeout: 9s
pools:
  - {name: general, max_nodes: 10}
  - {name: render, node_group: Render, min_gpus: 1, max_nodes: 4}
`)

	began := time.Now()
	at := func(second time.Duration) { time.Sleep(time.Until(began.Add(second * time.Second))) }
	submit := func(job lab.Job, seconds ...time.Duration) {
		for _, length := range seconds {
			job.Duration = length * time.Second
			cluster.Submit(job)
		}
	}
	general, render := lab.Job{Cores: 16}, lab.Job{Nodes: 1, Group: "Render"}
	at(2)
	submit(general, 70, 34, 22)
	at(10)
	submit(render, 55, 20)
	at(17)
	submit(general, 60, 14, 9, 18, 12)
	at(40)
	submit(render, 12)
	at(46)
	submit(general, 8)
	b := openTab(t, url)
	at(72)
	submit(general, 40, 40, 40, 40)
	at(78)
	submit(render, 30, 30, 30, 30, 30)
	at(83)
	submit(general, 40, 40, 40)
	at(86)
	b.photograph("lively")
	b.checkConduct()
}
