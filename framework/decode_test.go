package framework

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
	"time"
)

func TestRecordedStreamDecodes(t *testing.T) {
	stream := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(testdata(t, "subscribe.recordio"))))
	var events []Event
	var acks []string
	for {
		record, err := readRecord(stream)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		next := decoded(t, record)
		if next.event != nil {
			events = append(events, next.event)
		}
		if next.ack != nil {
			acks = append(acks, next.ack.UUID)
		}
	}

	const run = "73dfb503-410b-483a-8016-524d6fa872b3"
	offers := func(id string) Offers {
		return Offers{[]Offer{{
			ID: run + id, AgentID: run + "-S0", Host: "cn01.example.test", Role: "hpc", AgentURL: "http://127.0.0.101:5100",
			Attributes: []Attribute{{"os", "windows_server"}, {"cores", "4"}, {"node_group", "Ng1"}, {"site", "Zürich"}},
			Resources:  Resources{CPUs: 4, MemoryMB: 8192},
		}}}
	}
	update := func(state TaskState, message string) Update {
		return Update{TaskID: "t1", AgentID: run + "-S0", State: state, Message: message}
	}
	wantEqual(t, events, []Event{
		Subscribed{FrameworkID: run + "-0000"}, offers("-O0"),
		update(TaskStarting, ""), update(TaskRunning, ""), update(TaskKilling, ""),
		update(TaskKilled, "Command terminated with signal Terminated"), offers("-O1"),
	})
	wantEqual(t, acks, []string{"TcwtO+gxQeeknDSTQvCIYA==", "tx8ItTYYRROP6d7IKDb6cQ==", "5ugo04gJT66N5Pl8qBpoFQ==", "vttdla02TEK/xdsmbB6/Uw=="})
}

func TestAttributesReadAsText(t *testing.T) {
	got := map[string][]Attribute{}
	for _, offer := range recordedOffers(t, "attributes") {
		got[offer.Host[:4]] = offer.Attributes
	}
	wantEqual(t, got, map[string][]Attribute{
		"cn01": {{"os", "windows_server"}, {"cores", "4"}, {"node_group", "Ng1"}},
		"cn02": {{"os", "windows_server"}, {"cores", "4"}, {"node_group", "123"}},
		"cn03": {{"cores", "4.0"}, {"node_group", "7"}, {"b", "1000"}, {"c", "0x10"}, {"d", "-1"}, {"e", "1.23456"}, {"f", "true"}, {"g", "nan"}},
		"cn04": {{"node_group", "ComputeNodes"}, {"list", "Ng1,Ng2"}, {"range", "[1-4]"}, {"url", "a:b"}},
		"cn05": {{"node_group", "Ng1"}, {"node_group", "Ng2"}, {"OS", "Windows_Server"}},
		"cn06": nil,
	})

	for wire, want := range map[string]string{
		`{"type":"SET","set":{"item":["a","b"]}}`:         "{a,b}",
		`{"type":"SCALAR","scalar":{"value":20240101.0}}`: "20240101",
		`{"type":"TEXT","text":{"value":"\""}}`:           `"`,
		`{"type":"TEXT","text":{"value":"\"a"}}`:          `"a`,
	} {
		wantEqual(t, unmarshal[wireAttribute](t, []byte(wire)).text(), want)
	}
}

func TestResourcesSumOverReservations(t *testing.T) {
	wantEqual(t, convert(recordedOffers(t, "resources"), func(o Offer) Resources { return o.Resources }), []Resources{
		{CPUs: 4, MemoryMB: 8192}, {CPUs: 4, MemoryMB: 8192}, {CPUs: 4, MemoryMB: 8192, GPUs: 2},
		{CPUs: 3, MemoryMB: 7168}, {CPUs: 1, MemoryMB: 1024},
	})
	fractions := offerOf(t, `{"name":"cpus","scalar":{"value":0.1}},{"name":"cpus","scalar":{"value":0.2}}`)
	wantEqual(t, fractions.Resources.CPUs, 0.3)
}

func TestMaintenanceEventsDecode(t *testing.T) {
	const run = "8b8c6021-6863-4a37-a23c-208bcb8460f9"
	window := Window{Start: time.Unix(0, 1798171118120370988), Duration: time.Hour}
	wantEqual(t, recordedOffers(t, "maintenance")[0].Maintenance, &window)
	wantEqual(t, convert(recording(t, "maintenance")[1:], func(line recorded) Event { return decoded(t, line.Body).event }), []Event{
		InverseOffers{[]InverseOffer{{ID: run + "-O4", AgentID: run + "-S0", Window: window}}},
		Rescinded{run + "-O2"},
		nil, // Inverse offers are answered at once, so their rescinding is no news.
	})

	if endless := (wireUnavailability{}).window(); endless.Duration != 0 {
		t.Errorf("a window without an end lasts %s", endless.Duration)
	}
	if empty := (wireUnavailability{Duration: &wireNanoseconds{}}).window(); empty.Duration == 0 {
		t.Error("an empty window reads as endless")
	}
}

func TestUpdatesFromTheMasterNeedNoAcknowledgement(t *testing.T) {
	const run = "5fc25933-287b-4280-80a4-405beeaad83b"
	var events []Event
	for _, line := range recording(t, "updates") {
		next := decoded(t, line.Body)
		events = append(events, next.event)
		if next.ack != nil {
			t.Errorf("%+v would be acknowledged", next.event)
		}
	}
	wantEqual(t, events, []Event{
		Update{TaskID: "ghost-1", State: TaskUnknown, Reason: "REASON_RECONCILIATION", Message: "Reconciliation: Task is unknown"},
		Update{
			TaskID: "used", AgentID: run + "-S0", State: TaskDropped, Reason: "REASON_INVALID_OFFERS",
			Message: "Task launched with invalid offers: Offer " + run + "-O0 is no longer valid",
		},
		nil, // FAILURE
	})
}

func TestHeartbeatIntervalStaysUsable(t *testing.T) {
	for seconds, want := range map[float64]time.Duration{
		0.25: 250 * time.Millisecond, 0: defaultHeartbeat, -1: defaultHeartbeat, 1e300: longestHeartbeat,
	} {
		wantEqual(t, heartbeatInterval(seconds), want)
	}
}

func FuzzDecodeEvent(f *testing.F) {
	for _, name := range []string{"attributes", "resources", "maintenance", "updates"} {
		for _, line := range recording(f, name) {
			f.Add([]byte(line.Body))
		}
	}
	f.Add([]byte(subscribedEvent("fw")))
	f.Add([]byte(errorEvent("Not authorized")))
	f.Add([]byte(`{"type":"OFFERS","offers":{"offers":[null,{"resources":[null,` + fourCPUs + `]}]}}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		next, err := decodeEvent(record)
		if err != nil && next.event != nil {
			t.Fatalf("both %+v and %v", next.event, err)
		}
		switch event := next.event.(type) {
		case Subscribed:
			if event.FrameworkID == "" || next.heartbeat <= 0 {
				t.Fatalf("unusable subscription %+v with heartbeat %s", event, next.heartbeat)
			}
		case Offers:
			task := plainTask("t")
			task.LeaveCPUs = 0.1
			for _, offer := range event.Offers {
				if described, err := describeLaunch([]Offer{offer}, []Task{task}); err == nil && len(described[0].Resources) == 0 {
					t.Fatal("a task without resources")
				}
			}
		}
	})
}
