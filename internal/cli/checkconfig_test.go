package cli

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// besideExample moves to a folder with the example site.yaml and a certificate for it.
func besideExample(t *testing.T) {
	t.Helper()
	example, err := os.ReadFile("../../examples/site.yaml")
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := lab.Start(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	cluster.Close()
	t.Chdir(t.TempDir())
	for name, content := range map[string][]byte{"site.yaml": example, "client.pem": cluster.CertificatePEM} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func checkConfig(t *testing.T, args ...string) (stdout string, err error) {
	t.Helper()
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"check-config"}, args...))
	err = root.ExecuteContext(t.Context())
	return out.String(), err
}

func blamesInput(err error) bool {
	exit := (*exitError)(nil)
	return errors.As(err, &exit) && exit.code == exitBadInput
}

func TestCheckConfigShowsWhatRunWouldUse(t *testing.T) {
	besideExample(t)
	t.Setenv("HPCPOOL_KILL_GRACE", "90 s")
	out, err := checkConfig(t, "site.yaml", "--env", "A=\x1b[2J", "--max-draining", "7", "--gather-timeout", "1m")
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Join(strings.Fields(out), " ")
	for _, want := range []string{
		"idle_timeout site.yaml:17 5m", "max_draining --max-draining 7", "kill_grace HPCPOOL_KILL_GRACE 1m30s", "poll_interval default 1s",
		`env --env A=\x1b[2J`, `-File "C:\Program Files\hpcpool\hpcpack-node.ps1" -setupPath`, "Pool mpi", "bash ./hpcpack-node.sh",
		"Next windows:", " 06:30 CE", "warning: --gather-timeout: it has no effect on pool general", "The settings are valid.",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
}

func TestCheckConfigJSON(t *testing.T) {
	besideExample(t)
	t.Setenv("HPCPOOL_JSON", "true")
	out, err := checkConfig(t, "site.yaml", "a.ps1", "b.exe", "other", strings.Repeat("ab", 20), "client.pem")
	// Spelt out, since the names are a promise.
	var report struct {
		Valid    bool
		Errors   []string
		Settings []struct {
			Key, Value, From string
			Values           []string
		}
		Pools []struct {
			Name    string
			Command []string
			Windows []struct{ Opens, Closes time.Time }
		}
	}
	if err := errors.Join(err, json.Unmarshal([]byte(out), &report)); err != nil {
		t.Fatal(err)
	}
	general, urls := report.Pools[0], report.Settings[2]
	last := general.Windows[len(general.Windows)-1]
	if !report.Valid || general.Name != "general" || !slices.Contains(general.Command, "a.ps1") || !last.Closes.After(last.Opens) ||
		report.Settings[0].Value != "site.yaml" || urls.Key != "head_url" || urls.Values[0] != "https://other" || urls.From != "default" {
		t.Errorf("got %s", out)
	}

	out, err = checkConfig(t, "site.yaml", "--min-nodes", "x", "--listen", "y")
	if !blamesInput(err) || err.Error() != "" || json.Unmarshal([]byte(out), &report) != nil || report.Valid || len(report.Errors) != 2 {
		t.Errorf("got %v and %s", err, out)
	}
}

func TestCheckConfigRefusesBadInput(t *testing.T) {
	besideExample(t)
	for args, want := range map[string]string{
		"absent.yaml":                   "FILE: absent.yaml does not exist",
		"site.yaml --config other.yaml": "contradicts --config",
		"site.yaml other.yaml":          "arguments: 2 given",
		"client.pem":                    "client.pem:1: the file does not hold settings",
		"":                              "--mesos: it is missing",
	} {
		if out, err := checkConfig(t, strings.Fields(args)...); !blamesInput(err) || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%q gives %v and %q, want an error with %q", args, err, out, want)
		}
	}
}

func TestEveryFlagTakesItsVariable(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	fromVariable, fromFlag, unset := flags.Int("from-variable", 1, ""), flags.Int("from-flag", 1, ""), flags.Int("unset", 1, "")
	list := flags.StringArray("list", []string{"usual"}, "")
	t.Setenv("HPCPOOL_FROM_VARIABLE", "2")
	t.Setenv("HPCPOOL_FROM_FLAG", "not even read")
	t.Setenv("HPCPOOL_UNSET", "")
	t.Setenv("HPCPOOL_LIST", "a,b\nc")
	if err := errors.Join(flags.Parse([]string{"--from-flag", "3"}), applyEnvironment(flags)); err != nil {
		t.Fatal(err)
	}
	if *fromVariable != 2 || *fromFlag != 3 || *unset != 1 || !slices.Equal(*list, []string{"a,b", "c"}) {
		t.Errorf("got %d, %d, %d and %q", *fromVariable, *fromFlag, *unset, *list)
	}

	t.Setenv("HPCPOOL_UNSET", "many")
	if err := applyEnvironment(flags); !blamesInput(err) || !strings.HasPrefix(err.Error(), "HPCPOOL_UNSET: ") {
		t.Errorf("a bad value gives %v", err)
	}
}
