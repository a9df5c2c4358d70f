package packaging

import (
	"os"
	"regexp"
	"testing"
)

// systemd 238 and older lack @system-service, yet a list of what to allow stays in force without it.
func TestTheUnitsCallFilterOnlyDenies(t *testing.T) {
	unit, err := os.ReadFile("hpcpool.service")
	if err != nil {
		t.Fatal(err)
	}
	filters := regexp.MustCompile(`(?m)^SystemCallFilter=(.)`).FindAllSubmatch(unit, -1)
	if len(filters) == 0 {
		t.Error("the unit filters no calls")
	}
	for _, filter := range filters {
		if string(filter[1]) != "~" {
			t.Errorf("%s... lists what to allow", filter[0])
		}
	}
}
