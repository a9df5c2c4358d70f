package winservice

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab"
)

var positionals = []string{`C:\Program Files\node.ps1`, `\\head01\REMINST\setup.exe`, "head01", strings.Repeat("AB", 20), "client.pem"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inSiteDir moves to a folder that holds client.pem.
func inSiteDir(t *testing.T) {
	t.Helper()
	cluster, err := lab.Start(lab.Options{})
	must(t, err)
	cluster.Close()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("client.pem", cluster.CertificatePEM, 0o600))
}

func load(t *testing.T, args ...string) (*pflag.FlagSet, config.Effective) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("account", "", "")
	source := config.AddFlags(flags)
	must(t, flags.Parse(args))
	settings, err := source.Load(flags.Args())
	must(t, err)
	return flags, settings.Effective
}

func TestTheServiceGetsTheSettingsThatWereChecked(t *testing.T) {
	inSiteDir(t)
	flags, checked := load(t, append([]string{
		"--account", "someone", "--mesos", "m1,m2", "--dry-run", "--node_group", "Big Iron", "--env", `A=1,"2"`, "--env", "B=--",
	}, positionals...)...)
	installed := Service{Name: "second", Directory: `C:\my site`, Arguments: RunArguments(flags, flags.Args())}

	found, ours := parseCommandLine(append([]string{"hpcpool.exe"}, installed.commandLine()...))
	if diff := cmp.Diff(installed, found); !ours || diff != "" {
		t.Fatalf("ours: %v, and the command line reads back otherwise:\n%s", ours, diff)
	}
	again, running := load(t, found.Arguments...)
	if diff := cmp.Diff(checked, running); diff != "" {
		t.Errorf("the settings differ:\n%s", diff)
	}
	if again.Changed("account") {
		t.Error("install's own flag was passed on")
	}
}

func TestAnotherProgramsServiceIsNotOurs(t *testing.T) {
	for _, line := range []string{"", "spoolsv.exe", "other.exe service run --name x --config y"} {
		if _, ours := parseCommandLine(strings.Fields(line)); ours {
			t.Errorf("%q was taken for ours", line)
		}
	}
}

func TestSettingsThatAServiceWouldLoseOrShowAreRefused(t *testing.T) {
	const login = "zk://user:hunter2@zk1/hpcpool"
	for _, c := range []struct{ variable, value, flag, want string }{
		{variable: "HPCPOOL_MESOS_SECRET", value: "hunter2", flag: "--mesos-principal=hpc", want: "--mesos-secret-file"},
		{variable: "HPCPOOL_CLIENT_CERT_PASSWORD", value: "hunter2", want: "--client-cert-password-file"},
		{variable: "HPCPOOL_MAX_NODES", value: "3", want: "give --max-nodes instead"},
		{variable: "HPCPOOL_CONFIG", value: "site.yaml", want: "give --config instead"},
		{variable: "HPCPOOL_STATE", value: login, want: "write it as state in the --config file"},
		{flag: "--state=" + login, want: "every user can read"},
		{flag: "--env=PASSWORD=hunter2", want: "every user can read"},
		{variable: "HPCPOOL_MAX_NODES", value: "3", flag: "--max-nodes=4"},
		{variable: "HPCPOOL_ADDR", value: "127.0.0.1:8350"},
		{flag: "--config=site.yaml"},
	} {
		t.Run(c.variable+c.flag, func(t *testing.T) {
			inSiteDir(t)
			must(t, os.WriteFile("site.yaml", []byte("state: "+login), 0o600))
			args := append([]string{"--mesos=m1", "--allow-insecure=mesos,zookeeper,task-secrets"}, positionals...)
			if c.variable != "" {
				t.Setenv(c.variable, c.value)
			}
			if c.flag != "" {
				args = append(args, c.flag)
			}
			_, settings := load(t, args...)
			switch err := CheckSources(settings); {
			case c.want == "":
				must(t, err)
			case err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2"):
				t.Errorf("got %v, want %q and no secret", err, c.want)
			}
		})
	}
}

func TestNames(t *testing.T) {
	for name, good := range map[string]bool{"hpcpool": true, "hpcpool-2.b": true, "": false, `a\b`: false, "a b": false, "-a": false, strings.Repeat("a", 81): false} {
		if err := CheckName(name); (err == nil) != good {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestTheTeardownCommandIsQuotedForPowerShell(t *testing.T) {
	got := Service{Directory: `C:\it's $here`, Arguments: []string{"--config=site.yaml", "--", "a b"}}.TeardownCommand()
	if want := `cd 'C:\it''s $here'; hpcpool teardown '--config=site.yaml' '--' 'a b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
