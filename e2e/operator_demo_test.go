package e2e

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestOperatorsDemoAlwaysTellsTheSameStory(t *testing.T) {
	t.Parallel()
	command := testbin.Command(t, "demo")
	command.Env = append(command.Env, "HPCPOOL_MAX_NODES=0")
	p := testbin.StartCommand(t, command)
	wantEnd(t, p, 0, "Watch it live at http://127.0.0.1:", "on CN01 and CN02", "on GPU01", "Borrowed 3 machines and returned 3.")

	wantEnd(t, testbin.Start(t, "demo", "--listen", "nonsense"), 2, "--listen")

	var story []string
	for _, row := range regexp.MustCompile(`(job \d|CN01|GPU01) +(queued|runs|ends|borrowed|online|returned)`).FindAllStringSubmatch(p.Stdout(), -1) {
		story = append(story, row[1]+" "+row[2])
	}
	wantSame(t, "the story", story, []string{
		"job 1 queued", "CN01 borrowed", "CN01 online", "job 1 runs", "job 2 queued", "GPU01 borrowed", "GPU01 online", "job 2 runs",
		"job 1 ends", "CN01 returned", "job 2 ends", "GPU01 returned",
	})
}

func TestOperatorKeepsTheDemoAndAsksAboutIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot press Ctrl-C on Windows")
	}
	p := testbin.Start(t, "demo", "--keep")
	stateDir := strings.Split(p.WaitLine("hpcpool log --summary --state-dir"), `"`)[1]
	wantEnd(t, testbin.Start(t, "explain", "gpu01", "--state-dir", stateDir), 0, "GPU01", "pool render")
	wantEnd(t, testbin.Start(t, "pause", "--state-dir", stateDir), 0, "Paused general, render")
	p.WaitLine("render", "an operator paused the pool")

	p.Signal(os.Interrupt)
	wantEnd(t, p, 0)
	if _, err := os.Stat(stateDir); err == nil {
		t.Errorf("%s is left behind", stateDir)
	}
}
