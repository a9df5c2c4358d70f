package e2e

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

func TestThePageDoesNotGuessWhatANodeDidDuringACrash(t *testing.T) {
	s := newSite(t, lab.Options{})
	b := testpage.Start(t)
	d := s.openDesk("--min-nodes", "1")
	job := s.startJob(lab.Job{Cores: 8})
	s.awaitStored(`"busy":{"nodes":1`)
	d.controller.Kill()
	s.finish(job)

	d = s.openDesk("--min-nodes", "1")
	b.Visit(d.url + "/?window=168h")
	b.AwaitText(".node .present", "idle")
	b.Click(".node")
	b.AwaitThat("#story-steps", `/^Idle,(Not known,)+Busy,.*Arriving$/.test([...e.querySelectorAll('b')].map((word) => word.textContent).join())`)
	b.AwaitThat(".track", `e.querySelector('.busy ~ .unknown ~ .idle')`)
	b.Photograph("crash")
	b.CheckConduct()
}
