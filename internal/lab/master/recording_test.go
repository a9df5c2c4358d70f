package master

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// line is a call, an event or a note in a recording of a real master.
type line struct {
	T               float64           `json:"t"`
	Kind            string            `json:"kind"`
	Conn            string            `json:"conn"`
	Text            string            `json:"text"`
	Method          string            `json:"method"`
	Path            string            `json:"path"`
	Body            json.RawMessage   `json:"body"`
	RequestHeaders  map[string]string `json:"request_headers"`
	Status          int               `json:"status"`
	ResponseHeaders map[string]string `json:"response_headers"`
	ResponseBody    string            `json:"response_body"`
}

func (l line) is(messageType string) bool {
	return strings.Contains(string(l.Body), `"type":"`+messageType+`"`)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func readRecording(t *testing.T, name string) []line {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var lines []line
	for record := range strings.Lines(string(text)) {
		var l line
		if err := json.Unmarshal([]byte(record), &l); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, l)
	}
	return withTicks(lines)
}

// withTicks adds the real allocator's ticks, which drift. One comes just before
// each batch of offers that nothing else explains, and the rest lie between
// those, about a second apart.
func withTicks(lines []line) []line {
	var anchors []float64
	prompted := math.Inf(-1)
	for _, l := range lines {
		if l.is("SUBSCRIBE") || l.is("REVIVE") {
			prompted = l.T
		}
		if l.is("OFFERS") {
			if l.T-prompted > 0.1 {
				anchors = append(anchors, l.T)
			}
			prompted = math.Inf(-1)
		}
	}
	if len(anchors) == 0 {
		anchors = []float64{0.5}
	}
	first, last := anchors[0], anchors[len(anchors)-1]
	anchors = slices.Concat([]float64{first - math.Floor(first)}, anchors, []float64{last + math.Ceil(lines[len(lines)-1].T-last)})
	var ticks []line
	for i := 1; i < len(anchors); i++ {
		gap := anchors[i] - anchors[i-1]
		steps := max(1, math.Round(gap))
		const delivery = 0.015 // offers are recorded a little after their tick
		for step := 1.0; step < steps; step++ {
			ticks = append(ticks, line{Kind: "tick", T: anchors[i-1] + gap*step/steps - delivery})
		}
		ticks = append(ticks, line{Kind: "tick", T: anchors[i]})
	}
	// A tick goes after the events of its instant that freed what it offers.
	order := func(l line) float64 {
		if l.Kind == "tick" || l.is("OFFERS") {
			return l.T + 1e-6
		}
		return l.T
	}
	for _, tick := range ticks {
		if at := slices.IndexFunc(lines, func(l line) bool { return order(l) >= order(tick) }); at >= 0 {
			lines = slices.Insert(lines, at, tick)
		}
	}
	return lines
}

var agentNote = regexp.MustCompile(`^agent (\w+) started with --attributes=(.*) --resources=(\S+)`)

// agentIn reads an agent's flags from the note of its start.
func agentIn(note string) (agent world.Agent, ok bool) {
	match := agentNote.FindStringSubmatch(note)
	if match == nil {
		return world.Agent{}, false
	}
	agent.Host = match[1] + ".example.test"
	for pair := range strings.SplitSeq(match[2], ";") {
		if name, value, ok := strings.Cut(pair, ":"); ok {
			agent.Attributes = append(agent.Attributes, world.Attribute{Name: name, Value: value})
		}
	}
	amounts := map[string]int{}
	for pair := range strings.SplitSeq(match[3], ";") {
		name, value, _ := strings.Cut(pair, ":")
		amounts[name], _ = strconv.Atoi(value)
	}
	agent.ReservedCores, agent.ReservedMemoryMB = amounts["cpus(hpc)"], amounts["mem(hpc)"]
	agent.Cores, agent.MemoryMB, agent.GPUs = amounts["cpus"]+agent.ReservedCores, amounts["mem"]+agent.ReservedMemoryMB, amounts["gpus"]
	if agent.ReservedCores > 0 {
		agent.ReservedFor = "hpc"
	}
	return agent, true
}

// volatile names the members of which only the JSON type can be compared.
var volatile = []string{"timestamp", "nanoseconds", "ip", "ip_address", "port", "pid", "executor_pid", "container_id"}

// shape parses JSON for comparison. Numbers keep their spelling, and offers,
// which come in no fixed order, are sorted.
func shape(t *testing.T, text string) any {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return blur(tree, false)
}

func blur(value any, typeOnly bool) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = blur(member, typeOnly || slices.Contains(volatile, name))
		}
	case []any:
		for i := range v {
			v[i] = blur(v[i], typeOnly)
		}
		slices.SortStableFunc(v, func(a, b any) int { return cmp.Compare(textAt(a, "hostname"), textAt(b, "hostname")) })
	case string:
		if typeOnly {
			return "some text"
		}
	case json.Number:
		if typeOnly {
			return "some number"
		}
	}
	return value
}

func memberAt(tree any, path ...string) any {
	for _, name := range path {
		object, _ := tree.(map[string]any)
		tree = object[name]
	}
	return tree
}

func textAt(tree any, path ...string) string {
	text, _ := memberAt(tree, path...).(string)
	return text
}
