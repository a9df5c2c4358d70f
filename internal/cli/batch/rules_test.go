package batch

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/framework"
)

func TestShellSuitsTheMachineAndExpandsOnlyItsMarks(t *testing.T) {
	job := Job{Size: 8, Shell: true, Expand: true, Command: framework.Command{Args: []string{"echo", "{{rank}}/{{size}}", "${rank} %d {{x}}"}}}
	const script = "echo 3/8 ${rank} %d {{x}}"
	for os, want := range map[string][]string{
		"linux":          {"/bin/sh", "-c", script},
		"Windows_Server": {"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", script},
	} {
		got := job.commandFor(3, framework.Offer{Attributes: []framework.Attribute{{Name: "os", Value: os}}})
		if diff := cmp.Diff(want, got.Args); diff != "" {
			t.Errorf("%s: %s", os, diff)
		}
	}
}

func TestFalseStartsSpendNoRetryUntilThereAreTooMany(t *testing.T) {
	var history tries
	for range 100 {
		if _, again := history.again(unplaced, 0); !again {
			t.Fatal("a launch that reached no machine counted")
		}
	}
	starts := 1
	for ; starts < 100; starts++ {
		if _, again := history.again(notStarted, 1); !again {
			break
		}
	}
	if starts != 2*maxFalseStarts {
		t.Errorf("gave up after %d false starts", starts)
	}
}

func TestAnAgentIsGivenUpOnlyAfterLongAndOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var agent agentLink
		fault := errors.New("no answer")
		if !agent.record(fault) || agent.hopeless() != nil {
			t.Error("the first fault must be reported, and not be final")
		}
		time.Sleep(agentPatience)
		if agent.record(fault) || agent.hopeless() == nil {
			t.Error("a lasting fault must be final, and not be reported again")
		}
		time.Sleep(retryInterval)
		if agent.hopeless() != nil {
			t.Error("the agent gets no further try")
		}
	})
}

func TestFitsCountsAsMesosDoes(t *testing.T) {
	if got := fits(0.1, 0.3); got != 3 {
		t.Errorf("0.1 goes into 0.3 %d times", got)
	}
}

func TestRanksAreListedInSpans(t *testing.T) {
	if got := listRanks([]int{1, 4, 5, 6, 9}); got != "1, 4-6, 9" {
		t.Errorf("got %q", got)
	}
}

func TestHydraGetsADistinctPlainNameForEachMachine(t *testing.T) {
	var candidates []*candidate
	for _, host := range []string{"cn01", "CN01", "a:9 #\nb"} {
		candidates = append(candidates, &candidate{offers: []framework.Offer{{Host: host}}, slots: 2})
	}
	if list, slots := hostList(candidates); list != "cn01:2\ncn01-1:2\na-9---b:2\n" || slots != 6 {
		t.Errorf("got %q, with %d slots", list, slots)
	}
}

func TestRecordsCarryNoControlCharactersToATerminal(t *testing.T) {
	var screen strings.Builder
	console := Console{Stdout: Screen{&screen, true}, JSON: true}
	console.show(source{Host: "cn1"}, stdout, [][]byte{[]byte("\u009b2J\u202e")})
	if want := `"text":"\u009b2J\u202e"`; !strings.Contains(screen.String(), want) {
		t.Errorf("got %+q, want %s in it", screen.String(), want)
	}
}
