package hpcpack

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// activities renders nodes A to D as "A=idle B=busy C=?". It marks a presumption with "~", and an error with "!".
func activities(t *testing.T, client *Client) string {
	t.Helper()
	nodes, err := client.Nodes(t.Context(), []string{"a", "b", "c", "d"})
	var text string
	for _, node := range nodes {
		activity := string(node.Activity)
		if activity == "" {
			activity = "?"
		}
		if node.Presumed {
			activity += "~"
		}
		text += fmt.Sprintf(" %s=%s", node.Name, activity)
	}
	if err != nil {
		wantError(t, err, idleCall)
		wantEqual(t, errors.Is(err, hpcclient.ErrActivityUnknown), true)
		text += " !"
	}
	return text[1:]
}

func TestSilenceOnOfflineNodes(t *testing.T) {
	offline := list(record("A", "Offline", "OK"), record("B", "Offline", "OK"), record("C", "Offline", "Error"))
	onlyA := list(`{"NodeName":"A"}`)

	t.Run("means busy once the head has listed one", func(t *testing.T) {
		head := startHead(t, routes{exactCall: offline, idleCall: inTurn(list(), onlyA, list(), answer(500, ""))})
		client := clientFor(head)
		wantEqual(t, activities(t, client), "A=idle~ B=idle~ C=?")
		wantEqual(t, activities(t, client), "A=idle B=busy C=?")
		head.take()
		wantEqual(t, activities(t, client), "A=busy B=busy C=?")
		wantEqual(t, head.takeCalls(), []string{exactCall, idleCall})
		wantEqual(t, activities(t, client), "A=? B=? C=? !")
	})
	t.Run("is not judged by a node that came online meanwhile", func(t *testing.T) {
		head := startHead(t, routes{exactCall: inTurn(offline, list(record("A", "Online", "OK")), offline), idleCall: inTurn(onlyA, list())})
		client := clientFor(head)
		wantEqual(t, activities(t, client), "A=idle B=idle~ C=?")
		wantEqual(t, activities(t, client), "A=idle~ B=idle~ C=?")
	})
	t.Run("means busy for one call if the second look fails", func(t *testing.T) {
		head := startHead(t, routes{exactCall: inTurn(offline, ok("null"), offline), idleCall: inTurn(onlyA, list())})
		client := clientFor(head)
		wantEqual(t, activities(t, client), "A=idle B=busy C=?")
		wantEqual(t, activities(t, client), "A=idle~ B=idle~ C=?")
	})
}

func TestFailedIdleCheck(t *testing.T) {
	status := list(record("A", "Online", "OK"), record("B", "Offline", "OK"), record("C", "Unknown", "Unapproved"), record("D", "Online", "OK"))
	onlyA := list(`{"NodeName":"A"}`)
	const all, withoutOffline = `["A","B","C","D"]`, `["A","D"]`
	const unknown, known = "A=? B=? C=? D=? !", "A=idle B=idle~ C=idle~ D=busy"

	for name, test := range map[string]struct {
		idle      routes
		want      string
		wantAsked []string
	}{
		"400 for Offline names": {routes{idleCall: inTurn(answer(400, ""), onlyA)}, known, []string{all, withoutOffline}},
		"500 for Offline names": {routes{idleCall: inTurn(answer(500, ""), answer(500, ""), onlyA)}, known, []string{all, all, withoutOffline}},
		"500 for everything":    {routes{idleCall: answer(500, "")}, unknown, []string{all, all, withoutOffline, withoutOffline}},
		"503 is no refusal":     {routes{idleCall: answer(503, "")}, unknown, []string{all, all}},
		"401 is no refusal":     {routes{idleCall: answer(401, "")}, unknown, []string{all}},
		"HTML is no refusal":    {routes{idleCall: ok("<html>")}, unknown, []string{all}},
	} {
		t.Run(name, func(t *testing.T) {
			head := startHead(t, test.idle)
			head.set(exactCall, status)
			wantEqual(t, activities(t, clientFor(head)), test.want)
			var asked []string
			for _, request := range head.take()[1:] {
				asked = append(asked, request.Body)
			}
			wantEqual(t, asked, test.wantAsked)
		})
	}
}

func TestRefusalOfOnlyOfflineNodesSendsNoEmptyList(t *testing.T) {
	head := startHead(t, routes{exactCall: list(record("A", "Offline", "OK")), idleCall: answer(400, "")})
	wantEqual(t, activities(t, clientFor(head)), "A=idle~")
	wantEqual(t, head.takeCalls(), []string{exactCall, idleCall})
}

func TestAStatusOfUnapprovedDoesNotByItselfMakeANodeIdle(t *testing.T) {
	status := list(record("A", "Unknown", "Unapproved"), record("A", "Online", "OK"), record("B", "Unknown", "Unapproved"))
	head := startHead(t, routes{exactCall: status, idleCall: list(`{"NodeName":"B"}`)})
	wantEqual(t, activities(t, clientFor(head)), "A=idle~ A=busy B=idle")
}

func TestOnlyARejectionCountsAsARefusedDrain(t *testing.T) {
	for status, refused := range map[int]bool{400: true, 404: true, 409: true, 401: false, 429: false, 500: false, 503: false} {
		head := startHead(t, routes{"POST nodes/takeOffline": answer(status, "")})
		wantEqual(t, errors.Is(clientFor(head).drain(t.Context(), []string{"A"}), hpcclient.ErrRefused), refused)
	}
}
