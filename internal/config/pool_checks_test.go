package config

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

func TestKeepWarmAndAgeReachThePolicy(t *testing.T) {
	inSiteDir(t)
	t.Setenv("HPCPOOL_MAX_NODE_AGE", "1d")
	s := mustLoadFile(t, basics+"pools:\n- name: a\n- node_group: B\n  lender_headroom: 8\n- node_group: C\n  lender_headroom: 2.5 %\n  keep_warm: none\n", "--keep-warm", "4h")
	wantLines(t, s.Warnings)
	for i, want := range []struct {
		keepWarm time.Duration
		headroom grow.Headroom
	}{{4 * time.Hour, grow.Headroom{Percent: 5}}, {4 * time.Hour, grow.Headroom{Machines: 8}}, {0, grow.Headroom{Percent: 2.5}}} {
		if p := s.Policy.Pools[i]; p.KeepWarm != want.keepWarm || p.Headroom != want.headroom || p.MaxAge != 24*time.Hour {
			t.Errorf("pool %s keeps warm for %s with %+v, to an age of %s", p.Name, p.KeepWarm, p.Headroom, p.MaxAge)
		}
	}
}

func TestAHeadroomThatCannotBeMeantIsRefused(t *testing.T) {
	inSiteDir(t)
	for text, want := range map[string]string{
		"0": "no machine free", "0.0%": "no machine free", "100%": "less than 100%", "99999999999999999999": "too large",
		"0.05": "neither", "-1": "neither", "2,5%": "neither", "%": "neither", "NaN%": "neither", "none": "neither", "": "neither",
	} {
		_, err := loadFile(t, basics, "--keep-warm=1h", "--lender-headroom="+text)
		wantErrors(t, err, "--lender-headroom: …"+want)
	}
}

func TestSettingsThatDoNothingAreNamed(t *testing.T) {
	inSiteDir(t)
	const window = "schedules:\n- {name: day, start: '0 8 * * *', duration: 1h, min_nodes: 6"
	for setting, want := range map[string]string{
		"keep_warm: 3m":                  "keep_warm: it has no effect…idle timeout is 3m",
		"lender_headroom: 3":             "lender_headroom: it has no effect…set keep-warm too",
		"max_node_age: 15m":              "max_node_age: …may take 15m to join",
		"max_total_nodes: 0":             "max_total_nodes: 0 lets no pool borrow",
		window + ", notice: 1h}":         "notice: it has no effect",
		window + "}\nmax_total_nodes: 5": "min_nodes: max_total_nodes, which wins…only 5",
	} {
		line := "site.yaml:7: "
		if setting[0] == 's' {
			line = "site.yaml:8: "
		}
		wantLines(t, mustLoadFile(t, basics+setting+"\n").Warnings, line+want)
	}
}

func TestNoSettingAsksForMoreThanTheLargestSize(t *testing.T) {
	inSiteDir(t)
	_, err := loadFile(t, basics, "--max-total-nodes=100001")
	wantErrors(t, err, "--max-total-nodes: 100001 is more than the 100000 that one controller holds at most")
	_, err = loadFile(t, basics+"pools:\n- name: a\n- node_group: B\n", "--min-nodes=50001")
	wantErrors(t, err, "--min-nodes: it makes 100002 nodes in all, and one controller holds 100000 at most")
	mustLoadFile(t, basics+"max_nodes: 1000000\nmax_total_nodes: 100000\n")
}

func TestTheMinimumsMustFitInTheTotal(t *testing.T) {
	inSiteDir(t)
	const pools = basics + "min_nodes: 3\npools:\n- name: a\n- node_group: B\n"
	_, err := loadFile(t, pools, "--max-total-nodes=5")
	wantErrors(t, err, "--max-total-nodes: 5 is less than the 6 that min-nodes asks for in all")

	uncapped, capped := mustLoadFile(t, pools), mustLoadFile(t, pools+"max_total_nodes: 6\n")
	wantEqual(t, uncapped.Policy.MaxTotalNodes, nil)
	wantEqual(t, capped.Policy.MaxTotalNodes, new(6))
	wantLines(t, uncapped.NeedsRestart(capped))
}

func TestANoticeReachesThePolicy(t *testing.T) {
	inSiteDir(t)
	p := mustLoadFile(t, basics+"schedules:\n- {name: peak, start: '0 8 * * *', duration: 1h, time_zone: UTC, notice: 2h, max_nodes: 4}\n").Policy.Pools[0]
	opens := time.Date(2026, 6, 5, 8, 0, 0, 0, time.UTC)
	notices, _ := p.Schedule.Notices(opens.Add(-2*time.Hour), p.Limits)
	wantEqual(t, notices, []grow.Notice{{Window: "peak", Since: opens.Add(-2 * time.Hour), Opens: opens, Limits: grow.Limits{MaxNodes: 4, MaxCores: grow.Unlimited}}})
}

func TestUnlimitedIsRefusedWhereNoneMeansOff(t *testing.T) {
	inSiteDir(t)
	_, err := loadFile(t, basics+"keep_warm: unlimited\ndrain_timeout: unlimited\nmax_node_age: unlimited\n"+
		"schedules:\n  - {name: w, start: '@daily', duration: 1h, max_nodes: 0, notice: Unlimited}\n")
	wantErrors(t, err, "site.yaml:7: keep_warm…not a duration", "site.yaml:11: notice…not a duration")
}
