package slurm

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

// The tree of the newer Slurm has no browser.
func TestThePageFollowsSlurmAndExplainsAJob(t *testing.T) {
	testpage.Need(t)
	withReleases(t, []release{installed}, func(s *site) {
		mesos := s.startMesos()
		running := s.submit(gatedJob, "--exclusive")
		s.configured("run", "--max-nodes", "1")
		node := strings.ToUpper(s.awaitJob(running, "RUNNING").Nodes)
		queued, held := s.submit("true", "--exclusive"), s.submit("true", "--hold")
		address, err := os.ReadFile(slurmlab.StateDir + "/address")
		s.must(err)
		page := strings.TrimSpace(string(address)) + "/"

		b := testpage.Open(s.t, page)
		b.AwaitText("#connections", "Controller activeMesos connectedHead node answering")
		b.AwaitText("#figures", "1 waiting job borrows nothing")
		b.AwaitText("#figures", "Held1 node2 cores; at most 1 node")
		b.AwaitText("#figures", "Busy1 node2 cores")
		b.AwaitText(".node", node+"busy")

		b.Press("#job", queued+kb.Enter)
		b.AwaitText("#job-answer", "Job "+queued)
		b.AwaitText("#job-answer", "maximum")
		b.Do(chromedp.Reload())
		b.AwaitThat("#job", `e.value === '`+queued+`'`)
		b.AwaitText("#job-answer", "Job "+queued)

		b.Visit(page + "?job=" + held)
		b.AwaitText("#job-answer", "Job "+held)
		b.AwaitText("#job-answer", "held")
		b.Press("#job", kb.Escape)
		b.AwaitThat("#job-answer", `!e.checkVisibility() && location.search === ''`)

		s.openGate()
		s.awaitJob(queued, "COMPLETED")
		s.awaitEmpty(mesos)
		b.AwaitText("#figures", "Held0 nodes")
		b.AwaitText(".node", node+"returned")
		b.Click(".node")
		b.AwaitText("#story-steps", "It had no job for the idle timeout")
		b.CheckConduct()
	})
}
