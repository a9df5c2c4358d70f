package hpcpack

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/hpcpool/hpcpool/hpcclient"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

var (
	badEverywhere = []string{
		"", " \r\n", "\uFEFF", "null", "\uFEFF null\n", "true", "0", `"text"`, "[null]", "[[]]", "[{}]",
		"<!DOCTYPE html>\r\n<title>\x1b[2J\u202e\xff" + strings.Repeat("Sign in ", 1000),
		`{"Message":"An error has occurred."}`, `{"error":{"code":5}}`, "[", `{"default":{"CoresToGrow":1`, "[]x", "{}x", "[][]", "{}{}",
	}
	badFor = map[string][]string{
		demandCall: {
			"[]", `{"default":null}`, `{"default":9}`, `{"default":{"CoresToGrow":"9"}}`, `{"default":{"NodesToGrow":NaN}}`,
			`{"a":{"CoresToGrow":1000000001}}`, `{"a":{"NodesToGrow":2e9}}`, `{"a":{"SocketsToGrow":2e9}}`,
			`{"a":{"CoresToGrow":1` + strings.Repeat("0", 1000) + `}}`,
		},
		exactCall: {
			"{}", `["CN01"]`, `[{"Name":"CN01"}]`, `[{"NodeState":"Online"}]`, `[{"Name":"CN01","NodeState":4}]`,
			`[{"Name":"CN01","NodeState":"Online","Groups":"Mesos"}]`, `[{"Name":"CN01","NodeState":"Online"},{}]`,
		},
		idleCall:   {"{}", `["CN01"]`, `[{"Name":"CN01"}]`, `[{"NodeName":"CN01"},{}]`},
		groupsCall: {"{}", `[""]`, `[{"Name":"Mesos"}]`},
	}
)

func wantSafeToPrint(t *testing.T, err error) {
	t.Helper()
	if text := err.Error(); len(text) > 1000 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("the error is long or unprintable: %q", text)
	}
}

func TestBadRepliesAreErrors(t *testing.T) {
	for name, own := range badFor {
		t.Run(name, func(t *testing.T) {
			head := startHead(t, routes{demandCall: ok("{}"), exactCall: allOnline, idleCall: allIdle, groupsCall: ok("[]")})
			client := clientFor(head)
			for _, reply := range append(own, badEverywhere...) {
				head.set(name, ok(reply))
				var err error
				switch name {
				case demandCall:
					_, err = client.Demand(t.Context())
				case groupsCall:
					_, err = client.listGroups(t.Context())
				default:
					_, err = client.Nodes(t.Context(), []string{"cn01"})
				}
				wantError(t, err, name, "unexpected reply", web.Excerpt([]byte(reply)))
				wantSafeToPrint(t, err)
			}
		})
	}
}

func TestExcerpt(t *testing.T) {
	wantEqual(t, web.Excerpt([]byte("<p>\r\n\tno\x1b[2J\u202e\xff</p>")), "`<p> no [2J ?</p>`")
	wantEqual(t, web.Excerpt([]byte(strings.Repeat("a", 161))), "`"+strings.Repeat("a", 160)+"`...")
}

func TestOversizedReplies(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"announced": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(replyLimit+1))
			ok("{}"+strings.Repeat(" ", 2*ignoredLimit))(w, r)
			hang(w, r)
		},
		"endless": func(w http.ResponseWriter, r *http.Request) {
			ok("{}")(w, r)
			for spaces := []byte(strings.Repeat(" ", 1<<20)); r.Context().Err() == nil; {
				_, _ = w.Write(spaces)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, askDemand(t.Context(), clientFor(startHead(t, both(handler)))), demandCall, "limit of 32 MiB")
		})
	}
}

func TestDemand(t *testing.T) {
	type demand = map[string]hpcclient.Demand
	head := startHead(t, routes{})
	client := clientFor(head)
	for reply, want := range map[string]demand{
		"{}":         {},
		"\uFEFF{}\n": {},
		`{"Default":{},"a":{"CoresToGrow":null}}`:                                     {"default": {}, "a": {}},
		`{"RENDER":{"CoresToGrow":2.5,"NodesToGrow":1.0,"SocketsToGrow":3,"New":[]}}`: {"render": {Cores: 2.5, Nodes: 1, Sockets: 3}},
		`{"a":{"CoresToGrow":1,"NodesToGrow":2},"A":{"CoresToGrow":4}}`:               {"a": {Cores: 5, Nodes: 2}},
		`{"a":{"CoresToGrow":-8,"NodesToGrow":-1},"A":{"CoresToGrow":4}}`:             {"a": {Cores: 4}},
		`{"a":{"CoresToGrow":1e9}}`:                                                   {"a": {Cores: 1e9}},
	} {
		head.set(demandCall, ok(reply))
		got, err := client.Demand(t.Context())
		wantSuccess(t, err)
		wantEqual(t, got, want)
		wantEqual(t, head.take(), []received{{Call: demandCall}})
	}
}

func FuzzReplies(f *testing.F) {
	for _, seeds := range [][]string{badEverywhere, badFor[demandCall], badFor[exactCall], badFor[idleCall], {
		`{"Default":{"CoresToGrow":9.5,"NodesToGrow":-1}}`, `["Mesos"]`,
		`[{"Name":"CN01","NodeName":"CN01","NodeState":"Online","NodeHealth":"OK","Groups":["Mesos"]}]`,
	}} {
		for _, seed := range seeds {
			f.Add([]byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		text := strings.TrimSpace(strings.TrimPrefix(string(reply), "\uFEFF"))
		check := func(opening string, err error) {
			if err != nil {
				wantSafeToPrint(t, badReply(err, reply))
			} else if !json.Valid([]byte(text)) || !strings.HasPrefix(text, opening) {
				t.Errorf("accepted %q in place of JSON that opens with %s", reply, opening)
			}
		}
		demand, err := decodeDemand(reply)
		check("{", err)
		for key, need := range demand {
			sum := need.Cores + need.Nodes + need.Sockets
			if key != strings.ToLower(key) || min(need.Cores, need.Nodes, need.Sockets) < 0 || sum > 3*demandLimit || math.IsNaN(sum) {
				t.Errorf("demand %q is %v", key, need)
			}
		}
		nodes, err := decodeNodes(reply)
		check("[", err)
		for _, node := range nodes {
			if node.Name == "" || node.Phase == "" {
				t.Errorf("incomplete node %v", node)
			}
		}
		_, err = decodeIdle(reply)
		check("[", err)
		_, err = decodeGroups(reply)
		check("[", err)
	})
}
