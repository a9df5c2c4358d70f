package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

var remoteCommands = []string{
	"status", "explain", "drain cn01", "pause", "resume", "unquarantine cn01", "reload", "recycle", "quarantine cn01 --for 1h",
	"reclaim cn01 --by 1h", "reclaim list", "reclaim cancel 1", "lease create course --nodes 1", "lease list", "lease delete course",
}

func TestOperatorsCommandsHaveExamplesAndJSON(t *testing.T) {
	t.Parallel()
	for _, line := range append([]string{"log", "version"}, remoteCommands...) {
		name := strings.Fields(line)[0]
		wantEnd(t, testbin.Start(t, name, "--help"), 0, "Examples:", "  hpcpool "+name)
		wantEnd(t, testbin.Start(t, append(strings.Fields(line), "--help")...), 0, "--json")
		wantEnd(t, testbin.Start(t, name, "--no-such-flag"), 2, "hpcpool "+name+" --help")
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		wantEnd(t, testbin.Start(t, "completion", shell), 0, "__complete")
	}
	wantEnd(t, testbin.Start(t, "__complete", "log", "--reason", "idle,setup"), 0, "idle,setup-failed")
}

func TestOperatorsCommandsExitWithThreeWithoutAController(t *testing.T) {
	t.Parallel()
	another := httptest.NewServer(http.NotFoundHandler())
	defer another.Close()
	for _, line := range remoteCommands {
		wantEnd(t, testbin.Start(t, append(strings.Fields(line), "--addr", another.URL)...), 3, "no controller answers at "+another.URL)
		wantEnd(t, testbin.Start(t, append(strings.Fields(line), "--state-dir", t.TempDir())...), 3, "which a controller keeps while it listens")
	}
}

func TestOperatorAsksForTheVersion(t *testing.T) {
	t.Parallel()
	p := testbin.Start(t, "version", "--json")
	wantEnd(t, p, 0)
	var build struct{ Version, Platform string }
	if err := json.Unmarshal([]byte(p.Stdout()), &build); err != nil || build.Version == "" || build.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("got %+v, %v", build, err)
	}
	for _, word := range []string{"version", "--version"} {
		wantEnd(t, testbin.Start(t, word), 0, "hpcpool "+build.Version+" (go")
	}
}
