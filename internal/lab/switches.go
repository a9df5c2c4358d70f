package lab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// unreachableAfter is 75 s with a real master, which is long for a rehearsal.
const unreachableAfter = 5 * time.Second

var setupsByName = map[string]world.SetupBehaviour{"works": world.SetupWorks, "fails": world.SetupFails, "hangs": world.SetupHangs}

// switches are what a rehearsal does to one machine. Those left out stay as they are.
type switches struct {
	Machine string  `json:"machine,omitempty"`
	Setup   string  `json:"setup,omitempty"`
	Output  *string `json:"output,omitempty"`
}

func (l *Lab) flipSwitches(w http.ResponseWriter, r *http.Request) {
	const usage = `send "machine": "kill", "cut-off" or "bring-back"; or "setup": "works", "fails" or "hangs", and its "output"`
	var posted switches
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&posted); err != nil {
		refuseBody(w, fmt.Errorf("%s: %w", usage, err))
		return
	}
	var host string
	l.world.View(func() { host = l.master.FindHost(r.PathValue("name")) })
	act, knownAct := map[string]func(){
		"":           func() {},
		"kill":       func() { l.CrashHost(host, unreachableAfter) },
		"cut-off":    func() { l.PartitionAgent(host, unreachableAfter) },
		"bring-back": func() { l.HealAgent(host) },
	}[posted.Machine]
	setup, knownSetup := setupsByName[posted.Setup]
	switch {
	case host == "":
		refuse(w, http.StatusNotFound, fmt.Sprintf("no machine is named %q", r.PathValue("name")))
	case !knownAct || !knownSetup && posted.Setup != "" || posted == switches{}:
		refuse(w, http.StatusBadRequest, usage)
	case l.runner != nil && (knownSetup || posted.Output != nil):
		refuse(w, http.StatusConflict, "this lab really runs commands, so the setup does what its script says")
	default:
		if knownSetup {
			l.SetSetup(host, setup)
		}
		if posted.Output != nil {
			l.SetSetupOutput(host, *posted.Output)
		}
		act()
		respond(w, http.StatusOK, posted)
	}
}
