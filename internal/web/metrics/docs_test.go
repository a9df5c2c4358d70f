package metrics

import (
	"os"
	"regexp"
	"strings"
	"testing"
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
