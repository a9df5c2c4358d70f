package framework

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

// addShape notes the path and JSON type of every value.
func addShape(shape map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			addShape(shape, path+"."+name, member)
		}
	case []any:
		for _, item := range value {
			addShape(shape, path+"[]", item)
		}
	default:
		shape[fmt.Sprintf("%s %T", path, value)] = true
	}
}

func TestCallsHaveTheShapeThatARealMasterAccepted(t *testing.T) {
	accepted := map[string]bool{
		// In Mesos's protocol definition, but in no recorded call.
		"ACCEPT.accept.operations[].launch.task_infos[].resources[].ranges.range[].begin float64": true,
		"ACCEPT.accept.operations[].launch.task_infos[].resources[].ranges.range[].end float64":   true,
		"SUPPRESS.suppress.roles[] string":                                           true,
		"ACCEPT_INVERSE_OFFERS.accept_inverse_offers.filters.refuse_seconds float64": true,
		"ACCEPT.accept.operations[].launch.task_infos[].command.uris[].extract bool": true,
	}
	for _, line := range recording(t, "accepted-calls") {
		addShape(accepted, string(unmarshal[wireCall](t, line.Body).Type), unmarshal[any](t, line.Body))
	}

	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{Name: "pool", ID: "fw", Principal: "pool"}, nil)
		expect[Subscribed](r.start())
		master.emit(updateEvent("t", "dXVpZA=="))
		expect[Update](r)
		synctest.Wait()
		r.Revive([]string{"hpc"})
		r.Launch(recordedOffers(t, "resources")[1:2], Task{ID: "t", LeaveCPUs: 0.1, KillGrace: time.Second, Command: Command{
			Args: []string{"true"}, Env: []EnvVar{{"A", "b"}}, URIs: []URI{{Value: "u", OutputFile: "f"}}, User: "hpc",
		}})
		r.Decline([]string{"O2"}, time.Hour)
		r.Suppress([]string{"hpc"})
		r.Kill(TaskRef{"t", "S0"})
		r.Reconcile([]TaskRef{{"t", "S0"}})
		r.AnswerInverseOffers([]string{"O3"}, true, time.Minute)
		r.AnswerInverseOffers([]string{"O4"}, false, time.Minute)
		if err := r.Teardown(t.Context()); err != nil {
			t.Fatal(err)
		}

		wantHistory(t, master, "SUBSCRIBE ACKNOWLEDGE REVIVE ACCEPT DECLINE SUPPRESS KILL RECONCILE ACCEPT_INVERSE_OFFERS DECLINE_INVERSE_OFFERS TEARDOWN")
		sent := map[string]bool{}
		for _, call := range master.seen("") {
			addShape(sent, string(call.Type), unmarshal[any](t, call.body))
		}
		for field := range sent {
			if !accepted[field] {
				t.Errorf("no real master was seen to accept %s", field)
			}
		}
	})
}

func TestSubscribeOnTheWire(t *testing.T) {
	const capabilities = `"capabilities":[{"type":"MULTI_ROLE"},{"type":"RESERVATION_REFINEMENT"},
		{"type":"PARTITION_AWARE"},{"type":"TASK_KILLING_STATE"},{"type":"GPU_RESOURCES"}]`
	for name, test := range map[string]struct {
		config Config
		want   string
	}{
		"defaults": {Config{Name: "pool"}, `{"type":"SUBSCRIBE","subscribe":{"suppressed_roles":["*"],"framework_info":{
			"user":"root","name":"pool","roles":["*"],"failover_timeout":0,"checkpoint":false,` + capabilities + `}}}`},
		"restart": {
			Config{
				Name: "pool", User: "hpc", WebUIURL: "http://head/", ID: "saved", Roles: []string{"b", "a", "b"},
				Principal: "me", Secret: "hunter2", FailoverTimeout: 7 * 24 * time.Hour, Checkpoint: true, Insecure: insecure.Consent{insecure.Mesos},
			},
			`{"type":"SUBSCRIBE","framework_id":{"value":"saved"},"subscribe":{"suppressed_roles":["a","b"],"framework_info":{
			"id":{"value":"saved"},"user":"hpc","name":"pool","roles":["a","b"],"principal":"me","webui_url":"http://head/",
			"failover_timeout":604800,"checkpoint":true,` + capabilities + `}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, master := oneMaster(t, test.config, nil)
				expect[Subscribed](r.start())
				wantJSON(t, master.seen(callSubscribe)[0].body, test.want)
			})
		})
	}
}

func TestEmptyPartsOfCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		r.Decline(nil, time.Hour)
		r.AnswerInverseOffers(nil, true, time.Hour)
		r.Reconcile(nil)
		r.Kill(TaskRef{TaskID: "t"})
		r.Decline([]string{"O1"}, 0)
		r.Revive(nil)
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE RECONCILE KILL DECLINE REVIVE")
		for i, want := range []string{
			`"type":"RECONCILE","reconcile":{}`,
			`"type":"KILL","kill":{"task_id":{"value":"t"}}`,
			`"type":"DECLINE","decline":{"offer_ids":[{"value":"O1"}],"filters":{"refuse_seconds":0}}`,
			`"type":"REVIVE","revive":{}`,
		} {
			call := master.seen("")[i+1]
			wantJSON(t, call.body, `{"framework_id":{"value":"fw-1"},`+want+`}`)
			wantEqual(t, call.request.Header.Get(streamIDHeader), "stream-1")
		}
	})
}
