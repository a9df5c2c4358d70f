package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

func example(tb testing.TB) string {
	tb.Helper()
	text, err := os.ReadFile("../../examples/site.yaml")
	check(tb, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestExampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	text := example(t)
	inSiteDir(t)
	shown := func(s *Settings) string {
		for i := range s.Effective.Pools {
			s.Effective.Pools[i].Schedule = nil
		}
		return fmt.Sprint(s.Effective, s.Warnings)
	}
	clean := mustLoadFile(t, text)
	wantLines(t, clean.Warnings)
	wantEqual(t, len(clean.Policy.Pools), 3)

	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	check(t, err)
	for name, saved := range map[string]string{
		"BOM and CRLF": "\ufeff" + crlf, "UTF-16": utf16, "empty last document": text + "---\n",
		"no-break spaces": strings.NewReplacer("  ", "\u00a0\u00a0", ": ", ":\u00a0").Replace(text),
	} {
		t.Run(name, func(t *testing.T) { wantEqual(t, shown(mustLoadFile(t, saved)), shown(clean)) })
	}
}

func TestValuesStayAsWritten(t *testing.T) {
	inSiteDir(t)
	digits := strings.Repeat("0012345678", 4)
	s := mustLoadFile(t, basics+`pools:
  - {node_group: 007, ssl_thumbprint: `+digits+`, template: 06:30, min_nodes: 010, os: 1e3, user: no}
  - {node_group: b, script_path: "C:\\temp\\n.ps1", setup_path: "\\\\nas\\s.exe", env: ["A=1\n2", "B=\u0027"]}
`)
	p, setup := s.Policy.Pools[0], s.Setups["007"]
	wantEqual(t, []string{p.NodeGroup, p.OS, setup.Template, setup.Command.User, setup.Command.Args[6]}, []string{"007", "1e3", "06:30", "no", digits})
	wantEqual(t, p.Limits.MinNodes, 10)
	escaped := s.Setups["b"].Command
	wantEqual(t, []string{escaped.Args[6], escaped.Args[8], escaped.Env[0].Value, escaped.Env[1].Value}, []string{`C:\temp\n.ps1`, `\\nas\s.exe`, "1\n2", "'"})
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	inSiteDir(t)
	s := mustLoadFile(t, basics+`pools:
  - &a {node_group: a, min_cores: &four 4, priority: 1}
  - &b {node_group: b, min_gpus: *four, priority: 2, min_cores: 8}
  - min_cores: 16
    <<: [*a, *b]
    node_group: c
`)
	p := s.Policy.Pools[2]
	wantEqual(t, fmt.Sprint(p.Name, p.MinCores, p.Priority, p.MinGPUs), "c16 1 4")
}

func TestLocalPathsAreRelativeToTheFile(t *testing.T) {
	inSiteDir(t)
	certificate, _ := writeCertificate(t, "etc/client.pem", time.Now().AddDate(1, 0, 0))
	write(t, "etc/site.yaml", basics+"state_dir: state\n")
	t.Setenv("HPCPOOL_CONFIG", "etc/site.yaml")
	s, err := load(t)
	check(t, err)
	stateDir, err := filepath.Abs("etc/state")
	check(t, err)
	if !s.ClientCertificate.Equal(certificate) || s.StateDir != stateDir || s.Setups["default"].Command.Args[6] != "node.ps1" {
		t.Errorf("got %+v", s)
	}
}

func TestSchedulesReachThePolicy(t *testing.T) {
	text := example(t)
	inSiteDir(t)
	p := mustLoadFile(t, text).Policy.Pools[0]
	limits, window, _ := p.Schedule.At(time.Date(2026, 6, 5, 4, 30, 0, 0, time.UTC), p.Limits)
	wantEqual(t, limits, grow.Limits{MinNodes: 10, MaxNodes: 200, MaxCores: grow.Unlimited, Spares: 2})
	wantEqual(t, window, "working-day")

	s := mustLoadFile(t, basics+"max_nodes: 0\nschedules: [{name: w, start: '@daily', duration: 1h, min_nodes: 3}]")
	wantLines(t, s.Warnings, "site.yaml:8: min_nodes: …raise max_nodes in the window")
}

// Each text is put after basics, so it starts at line 7.
var faultyEndings = map[string][]string{
	"idle_timout: 1m\nmax-nodes: 1\nminNodes: 1\nconstraints: []\nenvironment: A=b\ncolour: red": {
		"7: idle_timout: …idle_timeout?", "8: …max_nodes?", "9: …min_nodes?", "10: …constraint?", "11: …env?", "12: colour: there is no such key at the top level",
	},
	"temlpate: a\nmax_ndoes: 1":                           {"7: …template?", "8: …max_nodes?"},
	"mesos_secret: x\nconfig: y":                          {"7: …mesos_secret_file", "8: …cannot include"},
	"pools:\n- listen: off\n  start: x":                   {"8: listen: the key belongs at the top level", "9: start: the key belongs in a window"},
	"os: a\nrole: r\nos: b":                               {"9: os: the key is already set at line 7"},
	"pools:\n\t- name: a\n\t  os: b":                      {"8: …forbids tabs"},
	"---\nos: linux":                                      {"8: a second YAML document"},
	"os: a\nstate_dir: \"C:\\hpc\\state\"\nrole: r":       {"8: …single quotes"},
	"state_dir: \"C:\\temp\\new\"":                        {"7: state_dir: …single quotes"},
	"state_dir: \"C:\\Program Files\"":                    {"7: state_dir: …single quotes"},
	"state_dir: \"C:\\temp\\\"\nos: a\nrole: r":           {"7: …single quotes"},
	"state_dir: \"\\\\nas\\\\state\"":                     {"7: state_dir: …single quotes"},
	"env:\n- A=1\n- \"B=C:\\bin\"":                        {"9: env: …single quotes"},
	"uri: [https://h/a?b]":                                {"7: …with a ? needs quotes"},
	"role: *\nos: a":                                      {"7: …needs quotes"},
	"os: a\nrole: *nowhere\nuser: b":                      {"8: …&anchor"},
	"os: a\nmax_nodes:4\nrole: r":                         {"8: …space after the colon"},
	"pools:\n  - name: a\n    os: b\n   role: c\nuser: d": {"10: …indentation"},
	"uri: [a, b\nos: c":                                   {"7: …brackets"},
	"os: a\nuser: \x01\nrole: r":                          {"8: …control characters"},
	"env:\n  - A=1\n    - B=2":                            {"8: env: the value runs on"},
	"env:\n  A: 1":                                        {"7: env: it takes a list…NAME=value"},
	"constraint:\n- rack: a\n-\n- !x y":                   {"8: …not a single value", "9: …empty", "10: …tag"},
	"max_nodes:\nos: [a]\ntemplate: ‘a’":                  {"7: max_nodes: it has no value", "8: os: it takes a single value", "9: …typographic"},
	"command: bash join.sh":                               {"7: command: …write a list"},
	"command: []":                                         {"7: command: it names no program"},
	"pools: []":                                           {"7: pools: the list is empty"},
	"pools:\n  a: {}":                                     {"7: pools: it takes a list"},
	"pools: [a]":                                          {"7: pools: the item holds no settings"},
	"name: a\npools: [{os: a}]":                           {"7: name: pools cannot share"},
	"pools:\n- name: a.b":                                 {"8: name: …task's id"},
	"pools:\n- {node_group: A b}\n- {node_group: a-B}":    {"9: the pool at line 8 is named a-b too"},
	"pools:\n- name: a\n- name: b":                        {`9: pools a and b both serve the demand of "default"`},
	"min_nodes: 5\npools:\n- max_nodes: 2":                {"7: min_nodes: 5 is more than the maximum of 2 (site.yaml:9)"},
	"min_cores: x\npools: [{node_group: a}, {}]":          {"7: min_cores: "},
	"<<: 3":          {"7: <<: only settings can be merged"},
	"pools: &p [*p]": {"7: the alias *p is inside its own anchor"},
	"pools: [" + strings.Repeat("{},", 101) + "]": {"7: pools: …limit of 100"},
	"schedules:\n- {}":                            {"8: …no name", "8: …no start", "8: …never closes", "8: …changes nothing"},
	"schedules:\n- name: w\n  start: 06:30\n  end: '@every 1h'\n  duration: 1h\n  time_zone: Europe/Berlim\n  min_nodes: 2\n  max_nodes: 1": {
		`9: start: …"30 6 * * *"`, "10: end: @every", "11: duration: …only one", "12: time_zone: …not a known time zone", "13: min_nodes: 2 is more",
	},
	"schedules:\n- &w {name: w, start: '@daily', end: 0 0 * * *, max_nodes: 0}\n- {<<: *w, name: w, end: 0 1 * * *}": {
		"8: end: it is the same as the start", "9: name: another window",
	},
}

func TestFaultsInTheFileHaveTheirLine(t *testing.T) {
	inSiteDir(t)
	for ending, lines := range faultyEndings {
		t.Run(ending, func(t *testing.T) {
			var want []string
			for _, line := range lines {
				want = append(want, "site.yaml:"+line)
			}
			_, err := loadFile(t, basics+ending+"\n")
			wantErrors(t, err, want...)
		})
	}
}

func TestFaultsOfTheWholeFile(t *testing.T) {
	inSiteDir(t)
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for text, want := range map[string]string{
		"":                                 "site.yaml: the file is empty",
		"# To do\n---\n":                   "site.yaml: the file is empty",
		"```yaml\nos: a\n```\n":            "site.yaml:1: …Markdown fences",
		"mesos=m1\n":                       "site.yaml:1: the file does not hold settings",
		"os: \"a\nrole: b\n":               "site.yaml:1: this is not valid YAML",
		"os: a\ntemplate: \xe4\n":          "--config: site.yaml: line 2 is not UTF-8",
		bomb:                               "site.yaml:6: aliases make the file larger than the limit",
		strings.Repeat("#", maxFileSize+1): "--config: site.yaml is larger than the limit of 256KB",

		strings.Replace(basics, "headnode", "head_node", 1):                "site.yaml:2: head_node: …headnode?",
		strings.Replace(basics, "setup_path: setup.exe", "pools: [{}]", 1): "site.yaml:6: setup_path is missing",
	} {
		_, err := loadFile(t, text)
		wantErrors(t, err, want)
	}
	_, err := loadFile(t, basics+"min_nodes: x\n", "--min-nodes", "1")
	wantErrors(t, err, "site.yaml:7: min_nodes: ")
	_, err = load(t, "--config", "absent.yaml", "--min-nodes", "x")
	wantErrors(t, err, "--config: absent.yaml does not exist", "--min-nodes: ")
}

// The fuzzer stops short of Load's reading of other files, so that it opens no path that it made up.
func FuzzFile(f *testing.F) {
	f.Add(example(f))
	for ending := range faultyEndings {
		f.Add(basics + ending)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l := newSite()
		values, readable := l.parseFile("site.yaml", text)
		if readable {
			if !l.resolve(l.table(), values).Sound("head-type") {
				return
			}
			l.Defaults = l.readPool(origin{}, values)
			l.addPools(values["pools"], []layer{values})
		}
		if len(l.errors) == 0 && len(l.Policy.Pools) == 0 {
			t.Error("there is neither an error nor a pool")
		}
		for _, found := range l.errors {
			if found.text != plain.Line(found.text) {
				t.Errorf("%q is not one plain line", found.text)
			}
		}
		for _, p := range l.Policy.Pools {
			if len(l.errors) == 0 && (p.Name == "" || notInPoolName.MatchString(p.Name) || len(l.Setups[p.Name].Command.Args) == 0) {
				t.Errorf("this pool was accepted: %+v", p)
			}
		}
	})
}
