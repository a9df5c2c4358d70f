package framework

import (
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

func describedTask(t *testing.T, task Task, offers ...Offer) wireTask {
	t.Helper()
	described, err := describeLaunch(offers, []Task{task})
	if err != nil {
		t.Fatal(err)
	}
	return described[0]
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTaskRepeatsEveryOfferedEntry(t *testing.T) {
	type event struct {
		Offers struct {
			Offers []struct{ Resources []json.RawMessage }
		}
	}
	lines, offers := recording(t, "resources"), recordedOffers(t, "resources")
	for name, numbers := range map[string][]int{"reserved by role": {0}, "refined reservation": {1}, "gpus": {2}, "two offers": {3, 4}} {
		t.Run(name, func(t *testing.T) {
			var taken []Offer
			var want []json.RawMessage
			for _, n := range numbers {
				taken = append(taken, offers[n])
				want = append(want, unmarshal[event](t, lines[n].Body).Offers.Offers[0].Resources...)
			}
			wantEqual(t, describedTask(t, plainTask("t"), taken...).Resources, want)
		})
	}
}

func TestTaskLeavesVolumesAndRevocableOrProvidedResources(t *testing.T) {
	const mount = `{"name":"disk","scalar":{"value":9.0},"disk":{"source":{"type":"MOUNT"}}}`
	offer := offerOf(t, fourCPUs+`,{"name":"cpus","scalar":{"value":2.0},"revocable":{}},`+
		`{"name":"disk","scalar":{"value":7.0},"provider_id":{"value":"csi"},"disk":{"source":{"type":"RAW"}}},`+
		`{"name":"disk","scalar":{"value":5.0},"disk":{"persistence":{"id":"db"}}},`+mount)
	wantEqual(t, offer.Resources, Resources{CPUs: 4})
	wantJSON(t, marshal(t, describedTask(t, plainTask("t"), offer).Resources), "["+fourCPUs+","+mount+"]")
}

func TestTaskLeavesCPUs(t *testing.T) {
	reserved := func(amount string) string {
		return `{"name":"cpus","scalar":{"value":` + amount + `},"reservations":[{"type":"STATIC","role":"hpc"}]}`
	}
	for _, test := range []struct{ offered, want string }{
		{reserved("3.0") + "," + fourCPUs, reserved("2.9") + "," + fourCPUs},
		{reserved("0.1") + "," + fourCPUs, fourCPUs},
		{reserved("0.03") + "," + reserved("1.1"), reserved("1.03")},
	} {
		task := plainTask("t")
		task.LeaveCPUs = 0.1
		wantJSON(t, marshal(t, describedTask(t, task, offerOf(t, test.offered)).Resources), "["+test.want+"]")
	}
}

func TestTaskIsToldWhatItWasGiven(t *testing.T) {
	for offered, want := range map[string]string{"4.0": "4", "3.9": "4", "3.5": "3"} {
		task := plainTask("t")
		task.LeaveCPUs = 0.1
		described := describedTask(t, task, offerOf(t, `{"name":"cpus","scalar":{"value":`+offered+`}}`),
			offerOf(t, `{"name":"mem","scalar":{"value":2048000.5}},{"name":"gpus","scalar":{"value":2.0}}`))
		wantEqual(t, described.Command.Environment.Variables,
			[]EnvVar{{"HPCPOOL_GIVEN_CPUS", want}, {"HPCPOOL_GIVEN_MEMORY_MB", "2048000"}, {"HPCPOOL_GIVEN_GPUS", "2"}})
	}
}

func TestTasksShareOffers(t *testing.T) {
	entry := func(name, amount, more string) string {
		return `{"name":"` + name + `","scalar":{"value":` + amount + `}` + more + `}`
	}
	const reserved = `,"reservations":[{"type":"STATIC","role":"hpc"}]`
	offers := []Offer{offerOf(t, entry("cpus", "0.2", "")+","+entry("mem", "64", "")), offerOf(t, entry("cpus", "0.4", reserved))}
	task := plainTask("t")
	task.Share = Resources{CPUs: 0.3, MemoryMB: 32}
	for range 2 { // A launch leaves the caller's offers as they were.
		described, err := describeLaunch(offers, []Task{task, task})
		if err != nil {
			t.Fatal(err)
		}
		memory := entry("mem", "32", "")
		wantJSON(t, marshal(t, described[0].Resources), "["+entry("cpus", "0.3", reserved)+","+memory+"]")
		wantJSON(t, marshal(t, described[1].Resources), "["+entry("cpus", "0.1", reserved)+","+entry("cpus", "0.2", "")+","+memory+"]")
	}
}

func TestTaskOnTheWire(t *testing.T) {
	offer := offerOf(t, fourCPUs)
	const common = `"name":"t","task_id":{"value":"t"},"agent_id":{"value":"S0"},"resources":[` + fourCPUs + `]`
	const given = `{"name":"HPCPOOL_GIVEN_CPUS","value":"4"},{"name":"HPCPOOL_GIVEN_MEMORY_MB","value":"0"},{"name":"HPCPOOL_GIVEN_GPUS","value":"0"}`
	wantJSON(t, marshal(t, describedTask(t, plainTask("t"), offer)),
		`{`+common+`,"command":{"shell":false,"value":"true","arguments":["true"],"environment":{"variables":[`+given+`]}}}`)

	full := Task{ID: "t", Name: "t", KillGrace: 6 * time.Second, Command: Command{
		Args: []string{"setup", "a b; $c", ""}, Env: []EnvVar{{"EMPTY", ""}}, User: "hpc", Image: "debian:12",
		URIs:    []URI{{Value: "http://files/s.sh?sig=1", OutputFile: "s.sh", Executable: true}},
		Volumes: []Volume{{"/data", "/in", true}, {"/scratch", "/out", false}},
	}}
	wantJSON(t, marshal(t, describedTask(t, full, offer)), `{`+common+`,
		"kill_policy":{"grace_period":{"nanoseconds":6000000000}},
		"command":{"shell":false,"value":"setup","arguments":["setup","a b; $c",""],"user":"hpc",
			"environment":{"variables":[{"name":"EMPTY","value":""},`+given+`]},
			"uris":[{"value":"http://files/s.sh?sig=1","output_file":"s.sh","executable":true,"extract":false}]},
		"container":{"type":"MESOS","mesos":{"image":{"type":"DOCKER","docker":{"name":"debian:12"}}},"volumes":[
			{"mode":"RO","host_path":"/data","container_path":"/in"},{"mode":"RW","host_path":"/scratch","container_path":"/out"}]}}`)
}

func TestImpossibleLaunchesAreExplained(t *testing.T) {
	offer, elsewhere := offerOf(t, fourCPUs), offerOf(t, fourCPUs)
	elsewhere.AgentID = "S1"
	task, frugal := plainTask("t"), plainTask("t")
	frugal.LeaveCPUs = 4
	share := plainTask("t")
	share.Share.CPUs = 3
	for want, launch := range map[string]struct {
		offers []Offer
		tasks  []Task
	}{
		"did not come from the master": {[]Offer{{ID: "O1"}}, []Task{task}},
		"different agents":             {[]Offer{offer, elsewhere}, []Task{task}},
		"offered nothing":              {nil, []Task{task}},
		"no program":                   {[]Offer{offer}, []Task{{ID: "t"}}},
		"would give it none":           {[]Offer{offer}, []Task{frugal}},
		"needs a task":                 {[]Offer{offer}, nil},
		"must be launched alone":       {[]Offer{offer}, []Task{share, task}},
		"3 cpus is not left":           {[]Offer{offer}, []Task{share, share}},
	} {
		_, err := describeLaunch(launch.offers, launch.tasks)
		wantError(t, err, want)
	}
}
