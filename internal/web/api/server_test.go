package api

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func serverFor(pools *simulated) *Server {
	return NewServer(Options{Controller: pools, Token: fixedToken, Version: "v1", Lender: lender.Mesos})
}

func TestStatus(t *testing.T) {
	server := serverFor(newSimulated(t, 2))
	status := ask[Status](t, server, "GET /api/v1/status")
	p, n := status.Pools[0], status.Nodes[1]
	if status.Role != Active || !status.Ready || status.Version != "v1" || p.Held != (grow.Capacity{Nodes: 2, Cores: 16}) || p.States.Running != 2 ||
		n.Host != "cn2.corp" || n.Activity != hpcclient.Busy || n.LastHeartbeat.IsZero() {
		t.Errorf("got %+v", status)
	}
	brief := send(server, "GET /api/v1/status?nodes=false").Body.String()
	for _, want := range []string{`"alerts":[]`, `"refusals":[]`, `"ignored":[]`, `"max_nodes":null`, `"failed_hosts":[]}`} {
		if !strings.Contains(brief, want) || strings.Contains(brief, "0001-") {
			t.Errorf("%s lacks %s, or has a zero time", brief, want)
		}
	}
	if text := send(server, "GET /api/v1/explain").Body.String(); strings.Contains(text, "null") || !strings.Contains(text, "Pool render has no demand") {
		t.Errorf("the explanation is %s", text)
	}
}

func TestStatusGivesTheNodesThatAreAskedFor(t *testing.T) {
	pools := newSimulated(t, 3)
	server := serverFor(pools)
	ask[Outcome](t, server, `POST /api/v1/drain {"node": "cn3"}`)
	for selection, want := range map[grow.Selection]string{
		{All: true}: "[CN1 CN2 CN3]", {Urgent: 1}: "[CN3]", {Name: "cn2.corp"}: "[CN2]", {Name: "cn9"}: "[]", {}: "[]",
	} {
		status := ask[Status](t, server, "GET /api/v1/status?"+queryFor(selection).Encode())
		names := slices.Sorted(slices.Values(each(status.Nodes, func(n Node) string { return n.Name })))
		if fmt.Sprint(names) != want || status.Pools[0].States.Total() != 3 || (status.Nodes == nil) != (selection == grow.Selection{}) {
			t.Errorf("%+v gives %v of %+v", selection, names, status.Pools[0].States)
		}
	}
	for _, request := range []string{"GET /api/v1/explain?name=nc2", `POST /api/v1/drain {"node": "nc2"}`} {
		if text := send(server, request, withToken...).Body.String(); !strings.Contains(text, "did you mean CN2?") {
			t.Errorf("%s gives %s", request, text)
		}
	}
}

func TestProbes(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*simulated)
		// want is for /healthz, /readyz, the status and a change.
		want [4]int
		says string
	}{
		"well":     {func(*simulated) {}, [4]int{200, 200, 200, 200}, `"role":"active"`},
		"standby":  {func(s *simulated) { s.fault = controller.ErrNotActive }, [4]int{200, 503, 200, 503}, `"leases":[],"reclaims":[],"failed_hosts":[],"nodes":[]`},
		"stuck":    {func(s *simulated) { s.fault = context.DeadlineExceeded }, [4]int{503, 503, 503, 503}, "did not answer"},
		"no head":  {func(s *simulated) { s.Head.Fault = sim.Errors }, [4]int{200, 503, 200, 200}, "demand is not known"},
		"no Mesos": {func(s *simulated) { s.Mesos.Outage(time.Hour) }, [4]int{200, 503, 200, 200}, "no subscription"},
		"no disk": {func(s *simulated) {
			s.Disk.Full = true
			s.AddHost("more", 8)
			s.Head.Submit(sim.Job{Cores: 8})
		}, [4]int{200, 503, 200, 200}, `"state_saved":false`},
	} {
		pools := newSimulated(t, 1)
		test.arrange(pools)
		pools.Run(time.Minute)
		var got [4]int
		server, text := serverFor(pools), ""
		for i, request := range []string{"GET /healthz", "GET /readyz", "GET /api/v1/status", "POST /api/v1/resume"} {
			reply := send(server, request, withToken...)
			got[i], text = reply.Code, text+reply.Body.String()
		}
		if got != test.want || !strings.Contains(text, test.says) {
			t.Errorf("%s: got %v, want %v and %s in\n%s", name, got, test.want, test.says, text)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	pools := newSimulated(t, 1)
	pools.reloadErr = errors.New("line 3\nline 9")
	server, before := serverFor(pools), fmt.Sprint(pools.Core.Status())
	for request, want := range map[string]Code{
		`POST /api/v1/pause {"pol": "render"}`:                             BadRequest,
		`POST /api/v1/pause?pool=render`:                                   BadRequest,
		`POST /api/v1/pause pool=render`:                                   BadRequest,
		`POST /api/v1/pause {"pool": "render"`:                             BadRequest,
		`POST /api/v1/pause {} {"pool": "render"}`:                         BadRequest,
		`POST /api/v1/pause {"until": "2001-01-01T00:00:00Z"}`:             BadRequest,
		`POST /api/v1/pause {"pool": "` + strings.Repeat("x", 5000) + `"}`: TooLarge,
		`POST /api/v1/pause {"until": "9999-12-31T23:59:59-10:00"}`:        BadRequest,
		`POST /api/v1/pause {"pool": "rendr"}`:                             UnknownName,
		`POST /api/v1/drain`:                                               BadRequest,
		`POST /api/v1/drain {"node": "cn1.elsewhere"}`:                     UnknownName,
		`POST /api/v1/unquarantine {"host": "cn1"}`:                        UnknownName,
		`POST /api/v1/reload`:                                              ReloadRefused,
		`DELETE /api/v1/status`:                                            WrongMethod,
		`GET /api/v2/status`:                                               UnknownRoute,
		`GET /api/v1/status?nodes=few`:                                     BadRequest,
		`GET /api/v1/status?limit=0`:                                       BadRequest,
		`GET /api/v1/status?limit=501`:                                     BadRequest,
		`GET /api/v1/status?node=`:                                         BadRequest,
		`GET /api/v1/status?node=cn1&limit=1`:                              BadRequest,
		`GET /api/v1/events?after=-1`:                                      BadRequest,
		`GET /api/v1/explain?pool=default&node=cn1`:                        BadRequest,
		`GET /api/v1/explain?node=cn9`:                                     UnknownName,
	} {
		var got Error
		reply := send(server, request, withToken...)
		if err := json.Unmarshal(reply.Body.Bytes(), &got); err != nil || got.Code != want || got.Message == "" || reply.Code != httpStatuses[want] {
			t.Errorf("%.60s gives %d %s", request, reply.Code, reply.Body)
		}
	}
	if after := fmt.Sprint(pools.Core.Status()); after != before {
		t.Errorf("the state went from\n%s to\n%s", before, after)
	}
}

func TestReadersShareOneQuestionAndSeeTheirOwnChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := newSimulated(t, 1)
		server := serverFor(pools)
		var readers sync.WaitGroup
		for _, path := range slices.Repeat([]string{"/api/v1/status?nodes=false", "/api/v1/explain", "/api/v1/leases"}, 20) {
			readers.Go(func() { send(server, "GET "+path) })
		}
		if readers.Wait(); pools.asked != 1 {
			t.Errorf("60 readers asked the loop %d times", pools.asked)
		}
		time.Sleep(shelfLife)
		synctest.Wait()
		if len(server.cache.fresh) > 0 {
			t.Error("an answer takes memory past its shelf life")
		}
		if send(server, "GET /api/v1/explain"); pools.asked != 2 {
			t.Error("the status is kept past its shelf life")
		}

		if paused := ask[Outcome](t, server, "POST /api/v1/pause"); !slices.Equal(paused.Changed, []string{"default", "render"}) {
			t.Errorf("got %+v", paused)
		}
		send(server, "GET /api/v1/status")
		ask[Outcome](t, server, `POST /api/v1/resume {"pool": "RENDER"}`)
		if got := ask[Status](t, server, "GET /api/v1/status").Pools; !got[0].Paused || got[1].Paused {
			t.Errorf("got %+v", got)
		}
	})
}

func TestBigRepliesAreZippedOnRequest(t *testing.T) {
	server := serverFor(newSimulated(t, 50))
	plain := send(server, "GET /api/v1/status", "Accept-Encoding", "br, gzip;q=0").Body.String()
	reader, err := gzip.NewReader(send(server, "GET /api/v1/status", "Accept-Encoding", "br, gzip;q=0.5").Body)
	if err != nil {
		t.Fatal(err)
	}
	if unzipped, err := io.ReadAll(reader); err != nil || string(unzipped) != plain {
		t.Errorf("the two replies differ: %v", err)
	}
}

func TestAChangeThatCannotBeSavedSaysSo(t *testing.T) {
	pools := newSimulated(t, 1)
	server := NewServer(Options{Controller: pools, Token: fixedToken})
	for _, pools.saveErr = range []error{nil, errors.New("the disk is full")} {
		for _, request := range []string{"pause", "resume", `drain {"node":"cn1"}`} {
			got := ask[Outcome](t, server, "POST /api/v1/"+request).Message
			if strings.Contains(got, "a restart would undo this") != (pools.saveErr != nil) {
				t.Errorf("with the error %v, %s says %q", pools.saveErr, request, got)
			}
		}
	}
}

func TestEventsContinueFromACursor(t *testing.T) {
	server, told := NewServer(Options{}), 0
	tell := func(count int) {
		for range count {
			told++
			server.Observe([]grow.Event{{Kind: grow.Declined, Count: told}, {Kind: grow.Activity}})
		}
	}
	expect := func(cursor uint64, first, count int, missed bool) uint64 {
		t.Helper()
		got := ask[Events](t, server, fmt.Sprint("GET /api/v1/events?after=", cursor))
		if got.Events == nil || len(got.Events) != count || got.Missed != missed || count > 0 && (got.Events[0].Count != first || got.Events[count-1].Count != told) {
			t.Fatalf("got %d events with missed %v, want %d from %d", len(got.Events), got.Missed, count, first)
		}
		return got.Next
	}
	cursor := expect(0, 0, 0, false)
	tell(3)
	expect(cursor-1, 1, 3, true)
	cursor = expect(expect(cursor, 1, 3, false), 0, 0, false)
	tell(keptEvents)
	expect(cursor, 4, keptEvents, false)
	tell(1)
	expect(cursor, 5, keptEvents, true)
	expect(cursor+1e9, 5, keptEvents, true)
	expect(0, 5, keptEvents, true)
}
