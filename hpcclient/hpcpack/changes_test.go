package hpcpack

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const mesosCall = "POST node-groups/Mesos"

func TestChangesOnTheWire(t *testing.T) {
	const assign, online, remove = "POST nodes/assignTemplate", "POST nodes/bringOnline", "POST nodes/remove"
	// No reply here is what a read would accept.
	head := startHead(t, routes{assign: ok(""), online: ok("<html>"), drainCall: breakOff, remove: answer(http.StatusNoContent, "")})
	client, ctx, names := clientFor(head), t.Context(), []string{"CN01", "Cn02"}

	wantSuccess(t, client.admit(ctx, names, `My "own" Template`))
	wantSuccess(t, client.Apply(ctx, hpcclient.Order{Step: hpcclient.Resume, Names: names}))
	wantSuccess(t, client.drain(ctx, names))
	wantSuccess(t, client.Apply(ctx, hpcclient.Order{Step: hpcclient.Remove, Names: names}))
	wantEqual(t, head.take(), []received{
		{assign, `{"nodeNames":["CN01","Cn02"],"templateName":"My \"own\" Template"}`},
		{online, `["CN01","Cn02"]`}, {drainCall, `["CN01","Cn02"]`}, {remove, `["CN01","Cn02"]`},
	})
}

func TestNeedlessOrBadCallsMakeNoRequest(t *testing.T) {
	head := startHead(t, nil)
	client, ctx, one := clientFor(head), t.Context(), []string{"CN01"}

	wantEqual(t, listedNames(t, client), nil)
	wantSuccess(t, client.admit(ctx, nil, "Template"))
	wantSuccess(t, client.Apply(ctx, hpcclient.Order{Step: hpcclient.Resume, Names: nil}))
	wantSuccess(t, client.drain(ctx, nil))
	wantSuccess(t, client.Apply(ctx, hpcclient.Order{Step: hpcclient.Remove, Names: nil}))
	wantSuccess(t, client.addToGroups(ctx, nil, []string{"Mesos"}))
	wantSuccess(t, client.addToGroups(ctx, one, nil))
	wantError(t, client.admit(ctx, one, ""), "template")
	for _, group := range []string{"", " ", ".."} {
		wantError(t, client.addToGroups(ctx, one, []string{"Mesos", group}), "cannot name a node group")
	}
	wantEqual(t, head.take(), nil)
}

func TestChangesAreBatched(t *testing.T) {
	for name, test := range map[string]struct {
		first http.HandlerFunc
		want  []int
	}{
		"accepted":    {ok("[]"), []int{500, 500, 1}},
		"refused":     {answer(400, ""), []int{500, 500, 1}},
		"unavailable": {answer(503, ""), []int{500}},
	} {
		t.Run(name, func(t *testing.T) {
			head := startHead(t, routes{drainCall: inTurn(test.first, ok("[]"))})
			wantEqual(t, clientFor(head).drain(t.Context(), manyNames(1001)) == nil, name == "accepted")
			var sizes []int
			for _, request := range head.take() {
				sizes = append(sizes, len(namesIn([]byte(request.Body))))
			}
			wantEqual(t, sizes, test.want)
		})
	}
}

func TestAddToGroups(t *testing.T) {
	const escaped = "POST node-groups/R&D%20a%2Fb%3F%23%25"
	head := startHead(t, routes{groupsCall: ok(`["Mesos"]`), createCall: ok("1"), mesosCall: ok("[]"), escaped: ok("[]")})
	wantSuccess(t, clientFor(head).addToGroups(t.Context(), []string{"CN01"}, []string{"MESOS", "R&D a/b?#%", "mesos", "r&d A/B?#%"}))
	wantEqual(t, head.take(), []received{
		{groupsCall, ""},
		{createCall, `{"name":"R\u0026D a/b?#%","description":"Created by hpcpool for borrowed nodes"}`},
		{mesosCall, `["CN01"]`},
		{escaped, `["CN01"]`},
	})
}

func TestGroupCreation(t *testing.T) {
	absent, present := ok("[]"), ok(`["Mesos"]`)
	add := func(t *testing.T, client *Client, group string) error {
		t.Helper()
		return client.addToGroups(t.Context(), []string{"CN01"}, []string{group})
	}

	t.Run("may fail if the group appears", func(t *testing.T) {
		head := startHead(t, routes{groupsCall: inTurn(absent, present), createCall: answer(500, ""), mesosCall: ok("")})
		wantSuccess(t, add(t, clientFor(head), "mesos"))
		wantEqual(t, head.takeCalls(), []string{groupsCall, createCall, groupsCall, mesosCall})
	})
	t.Run("is reported otherwise", func(t *testing.T) {
		head := startHead(t, routes{groupsCall: absent, createCall: answer(400, "too long")})
		wantError(t, add(t, clientFor(head), "Mesos"), `"Mesos"`, "too long")
	})
	t.Run("is repeated after a deletion", func(t *testing.T) {
		head := startHead(t, routes{groupsCall: inTurn(present, absent), createCall: ok(""), mesosCall: ok("")})
		client := clientFor(head)
		wantSuccess(t, add(t, client, "Mesos"))
		wantSuccess(t, add(t, client, "Mesos"))
		wantEqual(t, head.takeCalls(), []string{groupsCall, mesosCall, groupsCall, createCall, mesosCall})
	})
	t.Run("happens once among concurrent callers", func(t *testing.T) {
		head := startHead(t, routes{groupsCall: absent, mesosCall: ok("")})
		head.set(createCall, func(http.ResponseWriter, *http.Request) { head.set(groupsCall, present) })
		client := clientFor(head)
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				if err := add(t, client, "Mesos"); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		creations := slices.DeleteFunc(head.takeCalls(), func(name string) bool { return name != createCall })
		wantEqual(t, len(creations), 1)
	})
}
