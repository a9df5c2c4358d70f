package command

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

var asked = []string{"cn1", "CN2"}

// listing takes each entry as "name phase health activity".
func listing(entries ...string) []byte {
	for i, e := range entries {
		word := strings.Fields(e)
		entries[i] = fmt.Sprintf(`{"name": %q, "phase": %q, "health": %q, "activity": %q, "load": 1}`, word[0], word[1], word[2], word[3])
	}
	return []byte(`{"nodes": [` + strings.Join(entries, ", ") + `]}`)
}

func described(nodes []hpcclient.Node) string {
	var texts []string
	for _, n := range nodes {
		texts = append(texts, fmt.Sprintf("%s/%s/%s/%s", n.Name, n.Phase, n.Health, n.Activity))
	}
	return strings.Join(texts, " ")
}

func TestOnlyTheHostsAskedAboutAreListed(t *testing.T) {
	nodes, err := parseNodes(listing("CN1.example.org draining healthy busy", "cn10 odd odd odd", "cn2 offline failed idle"), asked)
	wantEqual(t, described(nodes), "CN1.example.org/draining/healthy/busy cn2/offline/failed/idle")
	wantEqual(t, err, nil)

	nodes, err = parseNodes(listing(), asked)
	wantEqual(t, len(nodes), 0)
	wantEqual(t, err, nil)
}

func TestTwoEntriesKeepEverySignOfAJobOrOfLife(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"cn1 offline healthy idle", "cn1 offline healthy idle"}: "cn1/offline/healthy/idle",
		{"cn1 offline healthy idle", "cn1 offline healthy busy"}: "cn1/offline/healthy/busy",
		{"cn1 offline healthy idle", "cn1 offline healthy odd"}:  "cn1/offline/healthy/",
		{"cn1 offline healthy idle", "cn1 odd healthy idle"}:     "cn1/starting/healthy/",
		{"cn1 offline failed idle", "CN1 online healthy idle"}:   "CN1/online/healthy/idle",
		{"cn1 offline healthy idle", "cn1 online failed idle"}:   "cn1/online//idle",
	} {
		for _, output := range [][]byte{listing(pair[0], pair[1]), listing(pair[1], pair[0])} {
			nodes, _ := parseNodes(output, asked)
			wantEqual(t, described(nodes), want)
		}
	}
}

func TestAnUnknownValueSpoilsOnlyItselfAndIsNamed(t *testing.T) {
	for members, want := range map[string][2]string{
		`"phase": "offline", "health": "healthy"`:                        {"offline/healthy/", "printed no activity for cn1"},
		`"phase": "offline", "health": "healthy", "activity": null`:      {"offline/healthy/", "the activity `null` for cn1, which is not one of [idle busy]"},
		`"phase": "offline", "health": "healthy", "activity": 0`:         {"offline/healthy/", "the activity `0`"},
		`"phase": "online", "health": false, "activity": "idle"`:         {"online//idle", "the health `false`"},
		`"phase": "", "health": "failed", "activity": "idle"`:            {"starting/failed/", "the phase `\"\"`"},
		`"phase": "unapproved", "health": "healthy", "activity": "busy"`: {"starting/healthy/busy", "unapproved"},
		`"state": "idle"`: {"starting//", "no phase for cn1; no health for cn1; no activity for cn1"},
	} {
		const sound = `{"name": "cn2", "phase": "online", "health": "healthy", "activity": "idle"}`
		nodes, err := parseNodes([]byte(`{"nodes": [{"name": "cn1", `+members+`}, `+sound+`]}`), asked)
		wantEqual(t, described(nodes), "cn1/"+want[0]+" cn2/online/healthy/idle")
		wantError(t, err, want[1])
		wantEqual(t, errors.Is(err, hpcclient.ErrActivityUnknown), true)
	}
	_, err := parseNodes(listing("cn1 a b c", "cn2 a b c"), asked)
	wantError(t, err, "; and 3 more such values")
}

func TestAListThatIsNotUnderstoodIsNotEmpty(t *testing.T) {
	for output, phrase := range map[string]string{
		``:                                       "printed nothing",
		`{}`:                                     `no "nodes" list`,
		`{"nodes": null}`:                        `no "nodes" list`,
		`{"node": []}`:                           `no "nodes" list`,
		`{"nodes": {}}`:                          "wrong type at `/nodes`",
		`{"nodes": ["cn1"]}`:                     "wrong type at `/nodes/0`",
		`{"nodes": [{"name": 1}]}`:               "wrong type at `/nodes/0/name`",
		`{"nodes": [null]}`:                      `"name" is missing`,
		`{"nodes": [{"name": "cn1"}, {}]}`:       `"name" is missing`,
		`{"nodes": [{"name": "cn1 "}]}`:          "no host's name",
		`{"nodes": [{"name": "cn1.\u001b[2J"}]}`: "no host's name",
		`{"nodes": [], "nodes": []}`:             "twice",
		`{"nodes": []},`:                         "not one JSON value",
	} {
		nodes, err := parseNodes([]byte(output), asked)
		if wantError(t, err, phrase); nodes != nil || errors.Is(err, hpcclient.ErrActivityUnknown) {
			t.Errorf("%s gave a list: %v, %v", output, nodes, err)
		}
	}
}

func FuzzNodes(f *testing.F) {
	f.Add(listing("cn1 online healthy idle", "cn1 offline failed busy", "cn2 odd healthy idle"))
	f.Fuzz(func(t *testing.T, output []byte) {
		nodes, err := parseNodes(output, asked)
		if err != nil {
			wantPlain(t, err)
		}
		for _, node := range nodes {
			if len(nodes) > len(asked) || node.Silent() || node.Activity == hpcclient.Idle && node.Phase == UnknownPhase {
				t.Errorf("got %s", described(nodes))
			}
		}
	})
}
