package metrics

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const examples = "../../../examples/"

type rule struct{ Alert, Expr string }

func readExample[T any](t *testing.T, name string, unmarshal func([]byte, any) error) (content T) {
	t.Helper()
	text, err := os.ReadFile(examples + name)
	if err == nil {
		err = unmarshal(text, &content)
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func alertRules(t *testing.T) (rules []rule) {
	t.Helper()
	for _, group := range readExample[struct{ Groups []struct{ Rules []rule } }](t, "alerts.yml", yaml.Unmarshal).Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no rules")
	}
	return rules
}

// dashboardQueries has those of the panels, and the selectors of the variables.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	dashboard := readExample[struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}](t, "grafana-dashboard.json", json.Unmarshal)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(dashboard.Panels) == 0 {
		t.Fatal("there are no panels")
	}
	return queries
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	program := testneed.Program(t, "install Debian's prometheus", "promtool")
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	promtool(t, "test", "rules", examples+"alerts_test.yml")
}

func TestEveryAlertRuleHasATestInWhichItFires(t *testing.T) {
	type check struct {
		Alertname string
		Firing    []struct{} `yaml:"exp_alerts"`
	}
	var checks []check
	for _, test := range readExample[struct {
		Tests []struct {
			Checks []check `yaml:"alert_rule_test"`
		}
	}](t, "alerts_test.yml", yaml.Unmarshal).Tests {
		checks = append(checks, test.Checks...)
	}
	rules := alertRules(t)
	for _, r := range rules {
		if !slices.ContainsFunc(checks, func(c check) bool { return c.Alertname == r.Alert && len(c.Firing) > 0 }) {
			t.Errorf("%s is never seen to fire", r.Alert)
		}
	}
	// promtool would find that a misspelt rule does not fire.
	for _, c := range checks {
		if !slices.ContainsFunc(rules, func(r rule) bool { return r.Alert == c.Alertname }) {
			t.Errorf("%s is tested, and is no rule", c.Alertname)
		}
	}
}

func TestEveryQueryOfTheDashboardParses(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}

var (
	selector = regexp.MustCompile(`(` + prefix + `\w+)(?:\{(.*?)\})?`)
	matcher  = regexp.MustCompile(`(\w+)[=!]~?=?"([^"]*)"`)
)

func TestTheExamplesNameRealMetricsLabelsAndReasons(t *testing.T) {
	_, m := busyCluster(t, 1)
	served := slices.Collect(maps.Keys(scraped(t, m)))
	isServed := func(name, label string) bool {
		// Prometheus adds the job.
		return slices.ContainsFunc(served, func(series string) bool {
			own, labels, _ := strings.Cut(series, "{")
			return own == name && (label == "job" || strings.Contains(","+labels, ","+label+"="))
		})
	}
	queries := dashboardQueries(t)
	for _, r := range alertRules(t) {
		queries = append(queries, r.Expr)
	}
	for _, query := range queries {
		selectors := selector.FindAllStringSubmatch(query, -1)
		if len(selectors) == 0 {
			t.Errorf("%q names no metric", query)
		}
		for _, found := range selectors {
			for _, match := range matcher.FindAllStringSubmatch(`job="" `+found[2], -1) {
				if !isServed(found[1], match[1]) {
					t.Errorf("%s is not served with the label %s", found[1], match[1])
				}
				if match[1] == "reason" {
					wantReasons(t, match[2])
				}
			}
		}
	}
}

func wantReasons(t *testing.T, alternatives string) {
	t.Helper()
	for why := range strings.SplitSeq(alternatives, "|") {
		if eventlog.Meaning(heartbeat.Reason(why)) == "" {
			t.Errorf("%s is no reason", why)
		}
	}
}

// increase() cannot see the first step of a new series, which may be a whole burst of failures.
func TestTheReasonsThatTheExamplesCountStartAtZero(t *testing.T) {
	settings := &config.Settings{Policy: sim.Config(sim.Pool(""))}
	fresh := New("dev", func() (grow.Status, error) { return grow.Status{}, nil }, func() *config.Settings { return settings })
	served := slices.Collect(maps.Keys(scraped(t, fresh)))
	queries := dashboardQueries(t)
	for _, r := range alertRules(t) {
		queries = append(queries, r.Expr)
	}
	for _, found := range regexp.MustCompile(`increase\((\w+)\{[^}]*reason=~?"([^"]*)"`).FindAllStringSubmatch(strings.Join(queries, "\n"), -1) {
		for why := range strings.SplitSeq(found[2], "|") {
			if !slices.ContainsFunc(served, func(series string) bool {
				return strings.HasPrefix(series, found[1]+"{") && strings.Contains(series, `reason="`+why+`"`)
			}) {
				t.Errorf("%s has no series for %s until the first one", found[1], why)
			}
		}
	}
}
