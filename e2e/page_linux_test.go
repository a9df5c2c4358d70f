package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

func TestThePageOffLoopbackPromptsOnceForTheToken(t *testing.T) {
	s := newSite(t, lab.Options{})
	nsenter := testneed.Program(t, "apt-get install util-linux", "nsenter")
	// The lab stays outside, so the controller is cut off from it, and serves all the same.
	leaveTheNetwork(t)
	const host = "10.99.0.1"
	wantEnd(t, testbin.StartCommand(t, exec.CommandContext(t.Context(), "ip", "address", "add", host+"/32", "dev", "lo")), 0)
	p := s.run("--listen", host+":9000", "--allow-insecure", "listen")
	p.WaitLine(because("started"))
	token := s.readState("token")

	// The browser is started by another thread, which has not left the network.
	b := testpage.Start(t, nsenter, fmt.Sprintf("--net=/proc/%d/ns/net", p.PID()))
	prompts := b.AnswerPrompts("not-the-token-of-this-site", token)
	b.Visit("http://" + host + ":9000/")
	b.AwaitText("#connections", "Controller activeMesos disconnected")
	b.AwaitText("#events", "token-refused")
	b.Click(`[value="168h"] + span`)
	b.AwaitText("#node-count", "in the last 7 days")
	const words = "hpcpool: any user, with the token as the password"
	wantSame(t, "prompts", prompts(), []string{words, words})
	if strings.Contains(testpage.Evaluate[string](b, `location.href + document.documentElement.outerHTML`), token) {
		t.Error("the page holds the token")
	}
	b.CheckConduct()

	// The browser repeats its login by itself, so that must not be enough to steer.
	pause := `fetch('api/v1/pause', { method: 'POST', body: '{}' }).then((reply) => reply.status)`
	wantSame(t, "the status of a change with the browser's login", testpage.Evaluate[int](b, pause), 401)

	p.Kill()
	s.write("state/token", "another-token-for-this-site")
	s.run("--listen", host+":9000", "--allow-insecure", "listen")
	b.AwaitText("#banner", "The controller wants its token.")
}
