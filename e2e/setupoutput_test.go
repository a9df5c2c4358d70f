package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const deniedMount = "mount.nfs: access denied"

func siteWithSetup(t *testing.T, setup world.SetupBehaviour, output string) *site {
	t.Helper()
	agents := lab.Machines("cn", 1, 8)
	agents[0].Setup, agents[0].SetupOutput = setup, output
	return newSite(t, lab.Options{Agents: agents})
}

// wantBoundedText also checks that the phrase is there.
func wantBoundedText(t *testing.T, where, text, phrase string) {
	t.Helper()
	const limit = 64 << 10
	unsafe := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
	if !strings.Contains(text, phrase) || unsafe >= 0 || !utf8.ValidString(text) || len(text) > limit {
		t.Errorf("%s has %d bytes, an unsafe one at %d, and should have %q:\n%.6000q", where, len(text), unsafe, phrase, text)
	}
}

func (d *desk) output(line string) string {
	d.t.Helper()
	p := d.command(line)
	wantEnd(d.t, p, 0)
	return p.Stdout()
}

func TestWhyASetupFailedIsShownEverywhereAndOutlastsTheHost(t *testing.T) {
	hostile := strings.Repeat("megabytes", 1<<19) + "\n\x1b[2J\x1b]0;title\a\x00\xff\xfe\u009b\u202e\rover\n"
	for name, test := range map[string]struct {
		setup  world.SetupBehaviour
		before string
	}{
		"failed": {world.SetupFails, "mounting /home\n"}, "timed out": {world.SetupHangs, "mounting /home\n"}, "hostile": {world.SetupFails, hostile},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteWithSetup(t, test.setup, test.before+deniedMount+"\n")
			flags := []string{"--provision-timeout", "2s"}
			d := s.openDesk(flags...)
			job := s.Submit(lab.Job{Cores: 1})
			var line struct{ Output, Detail string }
			s.must(json.Unmarshal([]byte(d.controller.WaitLine(because("setup-output"))), &line))
			s.Finish(job)
			if len(line.Output) > grow.LongestOutput || name != "hostile" && line.Output != test.before+deniedMount+"\n" {
				t.Errorf("the output is %q", line.Output)
			}
			wantSame(t, "the detail", line.Detail, "its last line is: "+deniedMount)
			d.controller.WaitLine(becomes("closed"))

			const quoted = "| " + deniedMount + "\n"
			explains := func(when string) {
				d.comesToSay("explain cn01", deniedMount)
				text := d.output("explain cn01")
				wantBoundedText(t, "explain "+when, text, quoted)
				wantSame(t, "times that explain quotes it "+when, strings.Count(text, quoted), 1)
			}
			explains("at first")
			wantBoundedText(t, "the log", d.output("log --node cn01"), quoted)
			wantBoundedText(t, "the timeline", d.output("log --timeline cn01"), quoted)
			wantBoundedText(t, "the console", d.controller.Lines(because("setup-output"))[0], deniedMount)
			status, events := d.request("GET /api/v1/events")
			wantSame(t, "the status", status, http.StatusOK)
			wantBoundedText(t, "the events", events, deniedMount+`\n"`)

			// A command is answered once the state is saved, and the output with it.
			d.says("pause", 0)
			d.controller.Kill()
			d = s.openDesk(flags...)
			explains("after a restart")
			d.says("unquarantine cn01", 0)
			d.comesToSay("explain cn01", "as the heartbeat log shows")
			explains("once the host is forgotten")
		})
	}
}

func TestASetupOfAnEarlierRunIsReadWhereTheMasterListsItsAgent(t *testing.T) {
	s := siteWithSetup(t, world.SetupHangs, deniedMount+"\n")
	first := s.run()
	s.Submit(lab.Job{Cores: 1})
	s.await("the setup to run", func(now lab.Snapshot) bool { return len(now.Tasks) == 1 && now.Tasks[0].State == "TASK_RUNNING" })
	first.Kill()
	s.run("--provision-timeout", "2s").WaitLine(because("setup-output"), deniedMount)
}

func TestASetupsOutputKeepsNoKnownSecret(t *testing.T) {
	s := siteWithSetup(t, world.SetupFails, "the login ann/opensesame is refused\n")
	p := s.run("--env", "SHARE_PASSWORD=opensesame", "--allow-insecure", "task-secrets")
	s.Submit(lab.Job{Cores: 1})
	p.WaitLine(because("setup-output"), "the login ann/(hidden) is refused")
	wantSame(t, "lines with the secret", p.Lines("opensesame"), nil)
}

func TestAnAgentThatWantsALoginIsNamedWithTheSandbox(t *testing.T) {
	// Its agents would take the master's login. The setup fails for want of PowerShell or its script.
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8), RunCommands: true})
	d := s.openDesk("--mesos-principal", s.Principal, "--mesos-secret-file", s.write("secret", s.Secret))
	s.Submit(lab.Job{Cores: 1})
	d.controller.WaitLine(because("setup-output"))
	task := s.Snapshot().Tasks[0]
	d.comesToSay("explain cn01", "HTTP 401", "agents are sent no login", "on "+firstHost, "/frameworks/"+task.FrameworkID+"/executors/"+task.ID+"/runs/latest")
}
