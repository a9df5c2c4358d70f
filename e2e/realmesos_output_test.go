package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

const mountScript = "echo mounting /home; echo " + deniedMount + " >&2; "

// firstOutput returns what the controller first logs of a failed setup's output.
func (r realSite) firstOutput(p *testbin.Process) (output, detail string) {
	r.t.Helper()
	var line struct{ Output, Detail string }
	r.must(json.Unmarshal([]byte(p.WaitLine(because("setup-output"))), &line))
	return line.Output, line.Detail
}

func TestRealMesosGivesAFailedSetupsOutputWithoutItsOwnLines(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	d := r.openDesk("--script-path", r.write("node.sh", mountScript+"exit 32"))
	r.Submit(lab.Job{Cores: 1})
	output, detail := r.firstOutput(d.controller)
	wantSame(t, "the output", output, "mounting /home\n"+deniedMount+"\n")
	wantSame(t, "the detail", detail, "its last line is: "+deniedMount)
	d.comesToSay("explain cn01", "status 32", "| "+deniedMount)
}

func TestRealMesosGivesTheEndOfALongOutputThatIsNotText(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	p := r.start("run", "--script-path", r.write("node.sh", `seq 500000; printf '\e[2J\0\xff\xfe "grüß" \\ last\n'; exit 1`))
	r.Submit(lab.Job{Cores: 1})
	output, _ := r.firstOutput(p)
	wantBoundedText(t, "the output", output, "\n499999\n500000\n")
	if !strings.HasSuffix(output, ` "grüß" \ last`+"\n") || len(output) > grow.LongestOutput {
		t.Errorf("the output is %q", output)
	}
}

// With no offer in hand, the second run has the agent's address from the operator API.
func TestRealMesosGivesTheOutputOfASetupThatHungInAnEarlierRun(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	script := r.write("node.sh", mountScript+`touch "$0.hangs"; sleep 600`)
	first := r.start("run", "--script-path", script)
	r.Submit(lab.Job{Cores: 1})
	r.mesos.Await("the setup to hang", func() bool {
		_, err := os.Stat(script + ".hangs")
		return err == nil
	})
	first.Kill()

	output, _ := r.firstOutput(r.start("run", "--script-path", script, "--provision-timeout", "2s"))
	wantSame(t, "the output", output, "mounting /home\n"+deniedMount+"\n")
}

func TestRealMesosTellsWhyAScriptCouldNotBeFetched(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	p := r.start("run", "--script-path", server.URL+"/node.sh#sha256="+strings.Repeat("0", 64))
	r.Submit(lab.Job{Cores: 1})
	_, detail := r.firstOutput(p)
	wantBoundedText(t, "the detail", detail, "Failed to fetch '"+server.URL+"/node.sh'")
	wantBoundedText(t, "the detail", detail, "404")
}

func TestRealMesosHasTheSandboxWhereItIsSaidToBeIfTheAgentWantsALogin(t *testing.T) {
	logins := filepath.Join(t.TempDir(), "logins")
	if err := os.WriteFile(logins, []byte(`{"credentials":[{"principal":"pool","secret":"example"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	agents := linuxAgents("cn01")
	agents[0].Flags = []string{"--authenticate_http_readonly", "--http_credentials=" + logins}
	r := newRealSite(t, testmesos.Options{Agents: agents, Principal: "pool", Secret: "example"})
	p := r.start("run", "--script-path", r.write("node.sh", mountScript+"exit 32"),
		"--mesos-principal", "pool", "--mesos-secret-file", r.write("secret", "example"))
	r.Submit(lab.Job{Cores: 1})
	_, detail := r.firstOutput(p)
	wantBoundedText(t, "the detail", detail, "(HTTP 401), and agents are sent no login")

	_, sandbox, _ := strings.Cut(detail, "on "+firstHost+", look in WORK_DIR")
	stdout, err := os.ReadFile(filepath.Join(r.mesos.WorkDir(0), sandbox, "stdout"))
	r.must(err)
	wantSame(t, "stdout", string(stdout), "mounting /home\n")
}
