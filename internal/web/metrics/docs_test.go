package metrics

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

var metricName = regexp.MustCompile(prefix + `[a-z_]+`)

func exposedNames(t *testing.T) map[string]bool {
	t.Helper()
	_, m := busyCluster(t, 1)
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), prefix) {
			names[family.GetName()] = true
		}
	}
	return names
}

func find(t *testing.T, path string, pattern *regexp.Regexp) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	found := pattern.FindAllString(string(text), -1)
	if len(found) == 0 {
		t.Fatalf("%s has nothing like %s: %v", path, pattern, err)
	}
	return found
}

func TestTheExampleAlertsNameRealMetricsAndReasons(t *testing.T) {
	const path = "../../../examples/alerts.yml"
	exposed := exposedNames(t)
	for _, name := range find(t, path, metricName) {
		if !exposed[name] {
			t.Errorf("%s is no metric", name)
		}
	}
	for _, matcher := range find(t, path, regexp.MustCompile(`reason[=!]~?"[^"]*`)) {
		_, reasons, _ := strings.Cut(matcher, `"`)
		for why := range strings.SplitSeq(reasons, "|") {
			if eventlog.Meaning(heartbeat.Reason(why)) == "" {
				t.Errorf("%s is no reason", why)
			}
		}
	}
}

func TestTheManualListsExactlyTheMetrics(t *testing.T) {
	exposed, listed := exposedNames(t), map[string]bool{}
	for _, name := range find(t, "../../../docs/operating.md", metricName) {
		if listed[name] = true; !exposed[name] {
			t.Errorf("%s is listed, and is no metric", name)
		}
	}
	for name := range exposed {
		if !listed[name] {
			t.Errorf("%s is not listed", name)
		}
	}
}
