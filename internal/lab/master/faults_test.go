package master

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// scheduler is a framework on a master with one 4-core agent.
type scheduler struct {
	*rig
	Faults
	events   *subscription
	streamID string
	offer    wireOffer // the latest offer or inverse offer
}

func withScheduler(t *testing.T, test func(*scheduler)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Config{AllocationInterval: time.Second})
		r.addAgent(world.Agent{Host: cn01, Cores: 4, MemoryMB: 8192})
		s := &scheduler{rig: r, Faults: r.Faults()}
		s.subscribe()
		s.expect("SUBSCRIBED HEARTBEAT OFFERS:4")
		test(s)
	})
}

func (s *scheduler) post(callType, members string) response {
	header := map[string]string{"Content-Type": "application/json"}
	if callType != "SUBSCRIBE" {
		header[streamHeader] = s.streamID
	}
	return s.request(http.MethodPost, "/api/v1/scheduler", header, fmt.Sprintf(`{"framework_id":{"value":"f"},"type":%q%s}`, callType, members))
}

func (s *scheduler) subscribe() {
	got := s.post("SUBSCRIBE", `,"subscribe":{"framework_info":{"id":{"value":"f"},"user":"u","name":"n","checkpoint":true,
		"failover_timeout":60,"capabilities":[{"type":"PARTITION_AWARE"}]}}`)
	s.events, s.streamID = got.events, got.header.Get(streamHeader)
}

// launch starts tasks of one core and 1,024 MB on the latest offer.
func (s *scheduler) launch(taskIDs ...string) {
	var tasks []string
	for _, taskID := range taskIDs {
		tasks = append(tasks, fmt.Sprintf(`{"name":"n","task_id":{"value":%q},"agent_id":{"value":%q},"command":{"value":"sleep"},"resources":[
			{"name":"cpus","type":"SCALAR","scalar":{"value":1}},{"name":"mem","type":"SCALAR","scalar":{"value":1024}}]}`, taskID, s.offer.AgentID.Value))
	}
	s.post("ACCEPT", fmt.Sprintf(`,"accept":{"offer_ids":[{"value":%q}],"filters":{"refuse_seconds":3600},
		"operations":[{"type":"LAUNCH","launch":{"task_infos":[%s]}}]}`, s.offer.ID.Value, strings.Join(tasks, ",")))
}

func (s *scheduler) runTask() {
	s.launch("t")
	s.expect("TASK_STARTING TASK_RUNNING")
}

func (s *scheduler) kill() { s.post("KILL", `,"kill":{"task_id":{"value":"t"}}`) }

// expect lets an allocation pass, acknowledges updates, and compares the events.
func (s *scheduler) expect(want string) {
	s.t.Helper()
	time.Sleep(time.Second)
	var got []string
	for a, ok := s.events.next(); ok; a, ok = s.events.next() {
		var e event
		if err := json.Unmarshal([]byte(a.record), &e); err != nil {
			s.t.Fatal(err)
		}
		got = append(got, s.handle(e))
	}
	if strings.Join(got, " ") != want {
		s.t.Fatalf("got events %q, want %q", got, want)
	}
}

// event is what the scheduler reads of one.
type event struct {
	Type          string
	Offers        map[string][]wireOffer
	InverseOffers map[string][]wireOffer `json:"inverse_offers"`
	Update        *struct{ Status status }
}

func (s *scheduler) handle(e event) (summary string) {
	switch {
	case e.Offers != nil:
		s.offer = e.Offers["offers"][0]
		return fmt.Sprint("OFFERS:", s.offer.Resources[1].Scalar.Value)
	case e.InverseOffers != nil:
		s.offer = e.InverseOffers["inverse_offers"][0]
	case e.Update != nil:
		if update := e.Update.Status; update.UUID != nil {
			ack, _ := json.Marshal(acknowledgeCall{*update.AgentID, update.TaskID, update.UUID})
			s.post("ACKNOWLEDGE", `,"acknowledge":`+string(ack))
		}
		return string(e.Update.Status.State)
	}
	return e.Type
}

func (s *scheduler) expectViolations(want ...world.Rule) {
	s.t.Helper()
	var got []world.Rule
	s.world.View(func() {
		for _, v := range s.world.Violations() {
			got = append(got, v.Rule)
		}
	})
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("got violations %v, want %v", got, want)
	}
}

func (s *scheduler) expectCut() {
	s.t.Helper()
	if err := s.events.ended(); !errors.Is(err, io.ErrUnexpectedEOF) {
		s.t.Fatalf("the stream's end is %v, want a dropped connection", err)
	}
}

var faultScenarios = map[string]func(*scheduler){
	"a dropped kill has to be repeated": func(s *scheduler) {
		s.runTask()
		s.DropCalls("KILL", 1)
		s.kill()
		s.expect("")
		s.kill()
		s.expect("TASK_KILLED OFFERS:4")
		s.expectViolations()
	},
	"an offer is rescinded as it is accepted": func(s *scheduler) {
		s.RescindOnAccept(1)
		s.launch("t")
		s.expect("RESCIND TASK_DROPPED OFFERS:4")
		s.runTask()
	},
	"a silent stream stays open": func(s *scheduler) {
		s.SilenceStream()
		time.Sleep(5 * time.Minute)
		s.expect("")
		s.subscribe()
		s.expect("SUBSCRIBED HEARTBEAT OFFERS:4")
	},
	"a cut stream starts the failover timeout": func(s *scheduler) {
		s.runTask()
		s.CutStream()
		s.expectCut()
		s.subscribe()
		s.expect("SUBSCRIBED HEARTBEAT OFFERS:3")
		s.CutStream()
		time.Sleep(61 * time.Second)
		s.subscribe()
		s.expect("ERROR")
	},
	"an operator removes the framework": func(s *scheduler) {
		s.runTask()
		s.busy = true
		s.RemoveFramework()
		s.expect("ERROR")
		s.subscribe()
		s.expect("ERROR")
		s.expectViolations()
	},
	"a kill waits for a disconnected agent": func(s *scheduler) {
		s.runTask()
		s.PartitionAgent(cn01, time.Hour)
		s.kill()
		s.expect("")
		s.HealAgent(cn01)
		s.expect("TASK_KILLED OFFERS:4")
	},
	"a reboot fails the task": func(s *scheduler) {
		s.runTask()
		s.CrashAgent(cn01, time.Hour)
		s.expect("")
		s.HealAgent(cn01)
		s.expect("TASK_FAILED OFFERS:4")
	},
	"another tenant comes and goes": func(s *scheduler) {
		s.Occupy(cn01, 1.5, 1024)
		s.expect("RESCIND OFFERS:2.5")
		s.Occupy(cn01, 0, 0)
		s.expect("RESCIND OFFERS:4")
	},
	"maintenance is announced, asked again and begun": func(s *scheduler) {
		s.runTask()
		start := time.Now().Add(time.Second)
		s.ScheduleMaintenance(cn01, start, time.Hour)
		s.expect("OFFERS:3 INVERSE_OFFERS")
		if window := s.offer.Unavailability; window.Start.Nanoseconds != start.UnixNano() || window.Duration.Nanoseconds != int64(time.Hour) {
			s.t.Errorf("got the window %v for %v", window.Start, window.Duration)
		}
		s.post("ACCEPT_INVERSE_OFFERS", fmt.Sprintf(`,"accept_inverse_offers":{"inverse_offer_ids":[{"value":%q}],"filters":{"refuse_seconds":1.5}}`, s.offer.ID.Value))
		s.expect("")
		s.expect("INVERSE_OFFERS")
	},
	"two tasks on a host are a violation": func(s *scheduler) {
		s.launch("a", "b")
		s.expect("TASK_STARTING TASK_STARTING TASK_RUNNING TASK_RUNNING")
		s.expectViolations(world.TwoTasksOnHost)
	},
	"a kill under a job is one violation": func(s *scheduler) {
		s.runTask()
		s.busy = true
		s.kill()
		s.kill()
		s.expect("TASK_KILLED OFFERS:4")
		s.expectViolations(world.KilledUnderJob)
	},
	"a teardown under a job is a violation": func(s *scheduler) {
		s.runTask()
		s.busy = true
		s.post("TEARDOWN", "")
		s.expectViolations(world.KilledUnderJob)
	},
	"a call of type UNKNOWN aborts the master": func(s *scheduler) {
		if got := s.post("UNKNOWN", ""); got.status != 0 {
			s.t.Errorf("got status %d, want no answer", got.status)
		}
		s.expectCut()
		s.expectViolations(world.AbortedMaster)
	},
	"keys in the wrong case are unknown keys": func(s *scheduler) {
		got := s.post("KILL", `,"kill":{"task_id":{"Value":"t"}}`)
		if !strings.HasSuffix(got.body, "Missing required fields: kill.task_id.value") {
			s.t.Errorf("got %d %s", got.status, got.body)
		}
	},
}

func TestFaultsAndViolations(t *testing.T) {
	for name, scenario := range faultScenarios {
		t.Run(name, func(t *testing.T) { withScheduler(t, scenario) })
	}
}
