package slurm

import (
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func withFeatures(t *testing.T, v version) *rig {
	t.Helper()
	r := newRig(t, v)
	featured := func(name, available, active string) string {
		return strings.Replace(node(name, "idle"), `"burst"`, `"`+available+`","active_features":"`+active+`"`, 1)
	}
	r.answer("nodes", list("nodes", node("n1", "idle"), node("n2", "allocated"),
		featured("n3", "burst,flat,cache", "burst,flat"), featured("n4", "burst,course,ib", "burst,course,ib"), staticNode))
	return r
}

func (r *rig) regroup(step hpcclient.Step, names string, groups ...string) error {
	return r.Apply(r.t.Context(), hpcclient.Order{Step: step, Names: strings.Fields(names), Groups: groups})
}

func TestAGroupIsGivenAndTakenBesideTheOtherFeatures(t *testing.T) {
	r := withFeatures(t, 42)
	must(t, r.regroup(hpcclient.Group, "n1 n3 n4", "Burst", "course"))
	must(t, r.regroup(hpcclient.Ungroup, "n1 n4 absent", "Course"))
	wantEqual(t, r.asked("^POST|^DELETE"), []string{
		`POST v0.0.42/node/n1 {"features":["burst","course"],"features_act":["burst","course"]}`,
		`POST v0.0.42/node/n3 {"features":["burst","flat","cache","course"],"features_act":["burst","flat","course"]}`,
		`POST v0.0.42/node/n4 {"features":["burst","ib"],"features_act":["burst","ib"]}`,
	})

	r, runs := withFeatures(t, 38), fakeScontrol(t, "")
	must(t, r.regroup(hpcclient.Group, "n1 n2 n4", "course"))
	must(t, r.regroup(hpcclient.Ungroup, "n4", "course"))
	wantEqual(t, runs(), []string{
		"update|nodename=n1,n2|AvailableFeatures=burst,course|ActiveFeatures=burst,course",
		"update|nodename=n4|AvailableFeatures=burst,ib|ActiveFeatures=burst,ib",
	})
}

func TestAPoolsFeatureIsNeitherGivenNorTaken(t *testing.T) {
	r := withFeatures(t, 44)
	wantError(t, r.regroup(hpcclient.Group, "n1", "burst", "ib"), `joined without the feature "ib"`)
	wantError(t, r.regroup(hpcclient.Ungroup, "n4", "IB"), `keeps the feature "IB"`)
	wantError(t, r.regroup(hpcclient.Ungroup, "n1", "burst"), `keeps the feature "burst"`)
	wantError(t, r.regroup(hpcclient.Group, "static", "course"), "is left alone")
	wantEqual(t, r.asked("^POST|^DELETE"), nil)
}

func TestAGroupThatSlurmWouldReadAsMoreThanANameIsRefused(t *testing.T) {
	r := withFeatures(t, 44)
	for _, group := range []string{"", "a,b", "a b", "a State=DOWN", "a&b", "a|b", "a*2", "[a]", "-a", "a\n", `a"`, "é", strings.Repeat("a", longestFeature+1)} {
		wantError(t, r.regroup(hpcclient.Group, "n1", group), "cannot be a Slurm node's feature")
		must(t, r.regroup(hpcclient.Ungroup, "n1", group))
	}
	wantEqual(t, r.asked("^POST|^DELETE"), nil)
}
