package e2e

import (
	"crypto/tls"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func powerShellArgv(script, setup, head, thumbprint string) []string {
	return []string{
		"powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", script,
		"-setupPath", setup, "-headnode", head, "-sslthumbprint", thumbprint,
	}
}

func groupedMachines() []lab.Agent {
	return slices.Concat(
		lab.Machines("plain", 1, 8),
		lab.Machines("other", 1, 8, lab.Attribute{Name: "node_group", Value: "NodeGroup2"}),
		lab.Machines("ours", 2, 8, lab.Attribute{Name: "node_group", Value: "nodegroup1"}))
}

func TestTheFiveArgumentsAndTheGroupWorkAsInHpcpackMesos(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-g", "--node_group", "--node-group"} {
		t.Run(flag, func(t *testing.T) {
			s := newSite(t, lab.Options{Agents: groupedMachines()})
			testbin.Start(t, slices.Concat([]string{"run"}, s.wiring(),
				[]string{flag, "NodeGroup1", siteScript, siteSetup, siteHead, s.Thumbprint, s.certificate})...)

			job := s.startJob(lab.Job{Cores: 1, Group: "NodeGroup1"})
			seen := s.Snapshot()
			task := seen.Tasks[0]
			wantSame(t, "argv", task.Argv, powerShellArgv(siteScript, siteSetup, siteHead, s.Thumbprint))
			if !strings.HasPrefix(task.Host, "ours") {
				t.Errorf("borrowed %s, which is not in the group", task.Host)
			}
			if entry, _ := seen.Entry(task.Host); !slices.Contains(entry.Groups, "NodeGroup1") || !slices.Contains(entry.Groups, "Mesos") {
				t.Errorf("the node's groups are %q", entry.Groups)
			}
			s.windDown(1, job)
		})
	}
}

func TestVariablesAloneRunAPoolAndAFlagBeatsThem(t *testing.T) {
	s := newSite(t, lab.Options{})
	command := testbin.Command(t, "run", "--framework-name", "by-flag")
	for pair := range slices.Chunk(append(s.settings(), "--framework-name", "by-variable", "--env", "SITE=a b"), 2) {
		name := strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(pair[0], "--"), "-", "_"))
		command.Env = append(command.Env, "HPCPOOL_"+name+"="+pair[1])
	}
	testbin.StartCommand(t, command)

	seen := s.borrowAndReturn(lab.Job{Cores: 1}, 1)
	wantSame(t, "framework name", seen.Frameworks[0].Name, "by-flag")
	wantSame(t, "the task's variables", seen.Tasks[0].Env["SITE"], "a b")
}

func TestPathsThatLookLikeShellSyntaxStayWholeArguments(t *testing.T) {
	const script, setup = `C:\Program Files\R&D (x86)\it's $(echo x) %PATH% ^;.ps1`, "\\\\head01\\Zürich share\\a\" & echo `x` | b.exe"
	s := newSite(t, lab.Options{})
	// This is how the certificate dialog's text arrives.
	pasted := "\u200e" + strings.ToLower(s.Thumbprint[:2]+" "+s.Thumbprint[2:])
	testbin.Start(t, slices.Concat([]string{"run"}, s.wiring(), []string{script, setup, siteHead, pasted, s.certificate})...)

	s.startJob(lab.Job{Cores: 1})
	task := s.Snapshot().Tasks[0]
	wantSame(t, "argv", task.Argv, powerShellArgv(script, setup, siteHead, s.Thumbprint))
	wantSame(t, "program", task.Program, "powershell.exe")
	wantSame(t, "shell", task.Shell, false)
}

func TestAPFXWithItsPasswordInAFileLogsInToTheHead(t *testing.T) {
	const password = "pässword 1"
	s := newSite(t, lab.Options{})
	pair, err := tls.X509KeyPair(s.CertificatePEM, s.CertificatePEM)
	s.must(err)
	pfx, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, password)
	s.must(err)
	p := s.run("--client-cert", s.write("hpc client.pfx", string(pfx)), "--client-cert-password-file", s.write("password.txt", password+"\r\n"))

	s.borrowAndReturn(lab.Job{Cores: 1}, 1)
	wantSame(t, "lines with the password", p.Lines("ssword 1"), nil)
}

func TestBadInputExitsWithTwoBeforeAnythingIsContacted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags []string
		says  string
	}{
		"short thumbprint":      {[]string{"--ssl-thumbprint", "ABCD"}, "--ssl-thumbprint"},
		"missing certificate":   {[]string{"--client-cert", "absent.pem"}, "absent.pem"},
		"duration with no unit": {[]string{"--idle-timeout", "90"}, "--idle-timeout"},
		"minimum over maximum":  {[]string{"--min-nodes", "3", "--max-nodes", "2"}, "--min-nodes"},
		"unknown flag":          {[]string{"--idle-timout", "1m"}, "--idle-timout"},
		"too few arguments":     {[]string{siteScript, siteSetup}, "client_cert"},
		"missing config":        {[]string{"--config", "absent.yaml"}, "absent.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{})
			wantEnd(t, s.run(test.flags...), 2, test.says)
			s.wantUntouched()
		})
	}
}

func (s *site) wantUntouched() {
	s.t.Helper()
	seen := s.Snapshot()
	wantSame(s.t, "calls to Mesos", seen.MesosCalls, nil)
	wantSame(s.t, "requests to the head", seen.HeadRequests, nil)
	made, err := filepath.Glob(s.stateDir)
	s.must(err)
	wantSame(s.t, "state directory", made, nil)
}
