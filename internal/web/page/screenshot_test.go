package page_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// TestLivelyCluster plays a minute and a half of work in real time.
// docs/page.png is its lively-light.png, cut to 256 colours.
func TestLivelyCluster(t *testing.T) {
	if !testpage.TakesPictures() {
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
	tokenFile := filepath.Join(t.TempDir(), "token")
	url, _ := startDaemon(t, cluster, `
token_file: `+tokenFile+`
settle_time: 1s
idle_timeout: 9s
pools:
  - {name: general, max_nodes: 10}
  - {name: render, node_group: Render, min_gpus: 1, max_nodes: 4}
`)
	operator, err := api.NewClient(api.Target{Address: url, TokenFile: tokenFile})
	must(t, err)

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
	b := testpage.Open(t, url)
	at(72)
	submit(general, 40, 40, 40, 40)
	at(78)
	submit(render, 30, 30, 30, 30, 30)
	at(83)
	submit(general, 40, 40, 40)
	_, err = operator.PutLease(t.Context(), "course", api.LeaseRequest{Pool: "general", Nodes: 6, Group: "Students", Until: began.Add(2 * time.Hour)})
	must(t, err)
	_, err = operator.Reclaim(t.Context(), api.ReclaimRequest{Pool: "render", Nodes: 3, By: began.Add(time.Hour)})
	must(t, err)
	at(86)
	b.Photograph("lively")
	b.CheckConduct()
}
