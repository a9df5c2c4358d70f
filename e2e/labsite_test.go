package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestASiteOfUnlikeMachinesAndItsFaultsCanBeRehearsed(t *testing.T) {
	t.Parallel()
	command := testbin.Command(t, "lab", "--json", "--boot-time", "0s", "--cores", "4", "--attribute", "rack:a",
		"--machines", "cn count=2", "--machines", "gpu count=2 cores=32 memory=256G gpus=4 rack:b")
	// A lab that is killed leaves its certificate behind.
	command.Env = append(command.Env, "TMPDIR="+command.Dir, "TMP="+command.Dir)
	var printed struct {
		Mesos      string `json:"mesos"`
		HeadURL    string `json:"head_url"`
		ControlURL string `json:"control_url"`
		Thumbprint string `json:"ssl_thumbprint"`
		ClientCert string `json:"client_cert"`
	}
	control := &desk{site: &site{t: t}}
	control.must(json.Unmarshal([]byte(testbin.StartCommand(t, command).WaitLine()), &printed))
	control.url = printed.ControlURL
	post := func(line string, status int) {
		t.Helper()
		control.wantReply("POST "+line, status, "", "Content-Type", "application/json")
	}

	post(`/hosts/gpu01 {"setup": "fails", "output": "no driver"}`, http.StatusOK)
	post(`/hosts/gpu02 {"machine": "kill"}`, http.StatusOK)
	p := testbin.Start(t, "run", "--mesos", printed.Mesos, "--head-url", printed.HeadURL, "--listen", "off", "--poll-interval", "200ms",
		"--settle-time", "1s", "--heartbeat-timeout", "2s", "--constraint", "rack=b", "--allow-gpus", siteScript, siteSetup, siteHead, printed.Thumbprint, printed.ClientCert)
	post(`/jobs {"cores": 1}`, http.StatusCreated)
	p.WaitLine(because("setup-output"), "gpu01", "no driver")

	post(`/hosts/GPU02 {"machine": "bring-back"}`, http.StatusOK)
	p.WaitLine(becomes("running"), "gpu02", `"cores":32`)
	snapshot := func() (now lab.Snapshot) {
		_, body := control.request("GET /snapshot")
		control.must(json.Unmarshal([]byte(body), &now))
		return now
	}
	testbin.Await(t, "the job to run", func() bool { return snapshot().Job(1).State == lab.JobRunning })
	taken := snapshot().LiveTasks()[0].Resources
	wantSame(t, "GPUs and memory", []float64{taken.GPUs, taken.MemoryMB}, []float64{4, 256 << 10})

	post(`/hosts/gpu02.lab.example {"machine": "cut-off"}`, http.StatusOK)
	p.WaitLine(because("task-unreachable"), "gpu02")
	wantSame(t, "the job on a machine that is cut off", snapshot().Job(1).State, lab.JobRunning)
	post(`/hosts/gpu02 {"machine": "kill"}`, http.StatusOK)
	p.WaitLine(because("died-busy"), "gpu02")
}

func TestTheLabNamesEachFaultInAKindOfMachine(t *testing.T) {
	t.Parallel()
	p := testbin.Start(t, "lab", "--machines", "count=2", "--machines", "a gpus=-1", "--machines", "b memory=lots", "--machines", "c disk=1", "--machines", "d cores=0")
	wantEnd(t, p, 2, "start with a name", `"gpus=-1"`, `"memory=lots"`, `"disk=1"`, "one core")
}
