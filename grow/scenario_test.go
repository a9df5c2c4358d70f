package grow_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// The files in testdata show the core's main rules; start with raw/life. A block is one command
// a line, then "----", then what the core plans. After a change of behaviour, run
//
//	go test ./grow -run Scenarios -rewrite
//
// and read the diff. The commands are listed in scenario_raw_test.go and scenario_sim_test.go.
func TestScenarios(t *testing.T) {
	for folder, begin := range map[string]func(*testing.T) stage{"raw": newRawStage, "sim": newSimStage} {
		t.Run(folder, func(t *testing.T) {
			datadriven.Walk(t, "testdata/"+folder, func(t *testing.T, path string) {
				t.Helper()
				s := begin(t)
				datadriven.RunTest(t, path, func(t *testing.T, block *datadriven.TestData) string {
					t.Helper()
					for line := range strings.Lines(block.FullCmd() + "\n" + block.Input) {
						s.do(parseCommand(t, block.Pos, line))
					}
					return s.report()
				})
			})
		})
	}
}

// A stage plays one file. Its report covers the commands since the last.
type stage interface {
	do(command)
	report() string
}

// command reads "verb word... key=value...".
type command struct {
	verb            string
	words, settings []string

	t     *testing.T
	place string
}

func parseCommand(t *testing.T, pos, line string) command {
	t.Helper()
	fields := strings.Fields(line)
	c := command{verb: fields[0], t: t, place: pos + ": " + strings.TrimSpace(line)}
	for _, field := range fields[1:] {
		if strings.Contains(field, "=") {
			c.settings = append(c.settings, field)
		} else {
			c.words = append(c.words, field)
		}
	}
	return c
}

func (c command) check(err error) {
	if err != nil {
		c.t.Fatalf("%s: %v", c.place, err)
	}
}

func (c command) has(word string) bool { return slices.Contains(c.words, word) }

func (c command) word(i int) string {
	if i >= len(c.words) {
		c.t.Fatalf("%s: a word is missing", c.place)
	}
	return c.words[i]
}

func (c command) duration() time.Duration {
	d, err := time.ParseDuration(c.word(0))
	c.check(err)
	return d
}

// keys maps each setting that a command takes to a pointer to its value.
type keys map[string]any

func (c command) scan(into keys) {
	for _, setting := range c.settings {
		key, value, _ := strings.Cut(setting, "=")
		var err error
		switch target := lookUp(c, into, key).(type) {
		case *time.Duration:
			*target, err = time.ParseDuration(value)
		case *bool:
			*target, err = strconv.ParseBool(value)
		case *[]string:
			*target = strings.Split(value, ",")
		default:
			_, err = fmt.Sscan(value, target)
		}
		c.check(err)
	}
}

func lookUp[Value any](c command, known map[string]Value, name string) Value {
	value, ok := known[name]
	if !ok {
		c.t.Fatalf("%s: %q is unknown", c.place, name)
	}
	return value
}

// clock drops the fraction of a second, which depends on how many rounds and reads a step takes.
func clock(at time.Time) string { return time.Time{}.Add(at.Sub(sim.Start)).Format(time.TimeOnly) }

func describeEvent(e grow.Event) string {
	var what string
	switch e.Kind {
	case grow.Transition:
		what = "-> " + string(e.To)
	case grow.Acted:
		if what = "order " + e.Action; e.Action == "kill" {
			what = e.Action
		}
	case grow.Declined:
		what = fmt.Sprint("decline ", e.Count)
	default:
		what = string(e.Kind)
	}
	what += " (" + string(e.Reason) + ")"
	// These details only say how long something took, to a fraction of a second.
	if e.Detail == "" || e.Kind == grow.Cleared || e.Reason == grow.ReasonJoined || e.Reason == grow.ReasonReturned {
		return what
	}
	return what + ": " + e.Detail
}
