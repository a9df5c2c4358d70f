package testbin

import (
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestTheProgramGetsOnlyTheVariablesThatItIsGiven(t *testing.T) {
	t.Setenv("HPCPOOL_AGENTS", "many")
	if line := Start(t, "lab", "--json").WaitLine(); !strings.Contains(line, "control_url") {
		t.Errorf("the test's own variable reached the program: %s", line)
	}

	command := Command(t, "lab")
	command.Env = append(command.Env, "HPCPOOL_AGENTS=many")
	p := StartCommand(t, command)
	if code := p.Wait(); code != 2 || !strings.Contains(p.Stderr(), "HPCPOOL_AGENTS") || p.Stdout() != "" {
		t.Errorf("exit code %d, and %q", code, p.Lines())
	}
}

func TestLinesAreWholeHoweverTheyArrive(t *testing.T) {
	var both output
	stdout, stderr := &stream{shared: &both}, &stream{shared: &both}
	_, changed := both.since(0)
	_, _ = stdout.Write([]byte("fir"))
	_, _ = stderr.Write([]byte("trouble\r\n"))
	_, _ = stdout.Write([]byte("st\nlast"))
	stdout.finish()
	<-changed
	if lines, _ := both.since(0); !slices.Equal(lines, []string{"trouble", "first", "last"}) {
		t.Errorf("got %q", lines)
	}
}

func TestSummariesDoNotCrowdOutWhatAFailureShows(t *testing.T) {
	const old, latest = `{"event":"summary","held":0}`, `{"event":"summary","held":1}`
	lines := slices.Concat([]string{"started"}, slices.Repeat([]string{old}, 2*shownLines), []string{latest, "stopped"})
	if shown := ending(lines); !slices.Equal(shown, []string{"started", latest, "stopped"}) {
		t.Errorf("got %q", shown)
	}
}
