package explain

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func TestNames(t *testing.T) {
	r := rig{sim.New(sim.Config(sim.Pool(""), sim.Pool("Render")), 1), t}
	r.AddHost("a-very-long-host-name.corp", 8)
	r.queue(8, 10*time.Second)
	view := r.view()

	for _, name := range []string{"A-VERY-LONG-HOS", "a-very-long-hos", "a-very-long-host-name", "A-very-long-host-name.CORP", "a-very-long-host-name.corp."} {
		if n, err := view.FindHeld(name); err != nil || n.Name != "A-VERY-LONG-HOS" {
			t.Errorf("%s gives %q, %v", name, n.Name, err)
		}
	}
	// The node table would take both for the node above.
	for _, name := range []string{"a-very-long-host-name.elsewhere", "a-very-long-host-other"} {
		if _, err := view.FindHeld(name); !errors.Is(err, grow.ErrNotFound) {
			t.Errorf("%s gives %v", name, err)
		}
	}

	for name, want := range map[string]string{
		"rendre":                  "did you mean render?",
		"def":                     "did you mean default?",
		"a-very-lnog-hos":         "did you mean A-VERY-LONG-HOS?",
		"cn99":                    "'hpcpool log --node cn99'",
		"x; reboot":               "--node NODE'",
		strings.Repeat("x", 9999): `xxx" now`,
	} {
		if _, err := view.Named(name); !errors.Is(err, grow.ErrNotFound) || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%.20s gives %v", name, err)
		}
	}
	if _, err := view.Pool("gpu"); err == nil || !strings.HasSuffix(err.Error(), "only default and render") {
		t.Errorf("an unknown pool gives %v", err)
	}
	if _, err := view.Node("render"); err == nil {
		t.Error("a pool passes for a node")
	}
}

func TestAnotherNumberIsAnotherMachine(t *testing.T) {
	for typed, want := range map[string]string{"cn06": "", "cn1": "did you mean CN01?", "nc12": "did you mean cn12.corp?", "cn2": "", "gpu1": ""} {
		if got := suggestion(typed, []string{"CN01", "cn12.corp", "gpu10"}); got != want {
			t.Errorf("%s gives %q, not %q", typed, got, want)
		}
	}
}

func TestRemediesNameRealReasonsAndFlags(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags)
	flags.Bool("force", false, "")
	flags.Bool("cancel", false, "")
	flags.Bool("only-borrowing", false, "")
	flags.String("reason", "", "")
	for why := range kubernetesRemedies {
		if remedies[why] == "" {
			t.Errorf("%s has no remedy to replace", why)
		}
	}
	for why, text := range remedies {
		for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(text+" "+kubernetesRemedies[why], -1) {
			if flags.Lookup(flag[1]) == nil {
				t.Errorf("%s names %s, which is no flag", why, flag[0])
			}
		}
	}
	for _, why := range slices.Concat(slices.Collect(maps.Keys(remedies)), slices.Collect(maps.Keys(declinedAs)),
		slices.Collect(maps.Keys(atDeadline)), slices.Collect(maps.Keys(keptBecause))) {
		if eventlog.Meaning(why) == "" && why != noOffers && why != hostFailed {
			t.Errorf("%s is no reason", why)
		}
	}
}

func TestEveryRefusalHasARemedy(t *testing.T) {
	reasons := grow.Reasons()
	first := slices.IndexFunc(reasons, func(r grow.ReasonText) bool { return r.Reason == "wrong-os" })
	last := slices.IndexFunc(reasons, func(r grow.ReasonText) bool { return r.Reason == "mesos-disconnected" })
	for _, known := range reasons[first : last+1] {
		if remedies[known.Reason] == "" {
			t.Errorf("nothing says what would change %s", known.Reason)
		}
	}
}

func TestTimesAsPeopleSayThem(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 1499 * time.Millisecond: "1s", 190 * time.Second: "3m10s", 125*time.Minute + 10*time.Second: "2h5m", 76*time.Hour + time.Minute: "3d4h",
	} {
		if got := units.Span(d); got != want {
			t.Errorf("%v is %s, not %s", d, got, want)
		}
	}
	now := sim.Start.In(time.FixedZone("", 14*3600))
	if today, tomorrow := Clock(sim.Start.Add(time.Minute), now), Clock(sim.Start.Add(time.Hour), now); today != "23:01" || tomorrow != "2030-03-05 00:00" {
		t.Errorf("got %s and %s", today, tomorrow)
	}
}
