package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestTheDemoRunsTwoPoolsAndIgnoresTheVariablesOfARealController(t *testing.T) {
	s := newSite(t, lab.Options{})
	command := testbin.Command(t, "demo")
	command.Env = append(command.Env, "HPCPOOL_MESOS="+s.MesosURL, "HPCPOOL_HEAD_URL="+s.HeadURL,
		"HPCPOOL_STATE_DIR="+s.stateDir, "HPCPOOL_MAX_NODES=0", "HPCPOOL_DRY_RUN=true", "HPCPOOL_LISTEN=not an address")

	wantEnd(t, testbin.StartCommand(t, command), 0, "simulated", "general", "render", "Borrowed 3 machines and returned 3")
	s.wantUntouched()
	left, err := os.ReadDir(command.Dir)
	s.must(err)
	wantSame(t, "files left in the working directory", len(left), 0)
}

func TestScriptsAreWrittenOutAndAChangedOneIsKept(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "node scripts")
	windows, linux := filepath.Join(dir, "hpcpack-node.ps1"), filepath.Join(dir, "hpcpack-node.sh")
	wantEnd(t, testbin.Start(t, "scripts", dir), 0, windows, linux)
	for _, path := range []string{windows, linux} {
		if script, err := os.ReadFile(path); err != nil || !strings.Contains(strings.ToLower(string(script)), "sslthumbprint") {
			t.Errorf("%s is not a setup script: %v", path, err)
		}
	}

	const edited = "# the site's own\n"
	if err := os.WriteFile(linux, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	wantEnd(t, testbin.Start(t, "scripts", dir), 1, "hpcpack-node.sh")
	if kept, err := os.ReadFile(linux); err != nil || string(kept) != edited {
		t.Errorf("the edited script was not kept: %v", err)
	}
}

func TestTheLabCommandPrintsWhatAControllerNeeds(t *testing.T) {
	t.Parallel()
	command := testbin.Command(t, "lab", "--json", "--agents", "2", "--cores", "4", "--boot-time", "0s")
	// A lab that is killed leaves its certificate behind.
	command.Env = append(command.Env, "TMPDIR="+command.Dir, "TMP="+command.Dir)
	var printed struct {
		Mesos      string `json:"mesos"`
		HeadURL    string `json:"head_url"`
		ControlURL string `json:"control_url"`
		Thumbprint string `json:"ssl_thumbprint"`
		ClientCert string `json:"client_cert"`
	}
	if err := json.Unmarshal([]byte(testbin.StartCommand(t, command).WaitLine()), &printed); err != nil {
		t.Fatal(err)
	}
	p := testbin.Start(t, "run", "--mesos", printed.Mesos, "--head-url", printed.HeadURL, "--listen", "off",
		"--poll-interval", "200ms", "--settle-time", "1s", "--idle-timeout", "1s", siteScript, siteSetup, siteHead, printed.Thumbprint, printed.ClientCert)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, printed.ControlURL+"/jobs", strings.NewReader(`{"cores": 5, "seconds": 0.5}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	wantSame(t, "status", response.StatusCode, http.StatusCreated)
	p.WaitLines(2, becomes("running"), `"cores":4`)
	p.WaitLines(2, becomes("closed"), because("returned"))
}
