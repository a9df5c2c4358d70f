package slurm

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// e2e/slurm has doctor look at real Slurm 22.05 and 24.11.
func TestTreeWidthMattersOnlyBeforeSlurm2311(t *testing.T) {
	settings := slurm.Settings{
		SelectType: "select/cons_tres", EnforcePartLimits: "NO", SlurmUser: "slurm",
		MaxNodeCount: 12, TreeWidth: 16, ReturnToService: 1, SlurmdTimeout: 5 * time.Minute, JobRequeue: true,
	}
	for release, want := range map[string]diagnosis.Outcome{"23.02.7": diagnosis.Failed, "23.11.0": diagnosis.OK, "25.11.0": diagnosis.OK} {
		found := exam{Settings: new(config.Settings)}.checkSlurmConf(slurm.Survey{User: "slurm", Release: release}, settings, 2)
		if len(found) != 2 || found[0].Outcome != want || found[1].Outcome != diagnosis.OK {
			t.Errorf("for %s got %+v, want the settings %s and the user ok", release, found, want)
		}
	}
}

func TestCgroupSettings(t *testing.T) {
	for _, c := range []struct {
		settings slurm.Settings
		want     string
	}{
		{slurm.Settings{}, ""},
		{slurm.Settings{CgroupPlugin: "cgroup/v1"}, ""},
		{slurm.Settings{CgroupPlugin: "autodetect", IgnoreSystemd: true}, ""},
		{slurm.Settings{CgroupPlugin: "autodetect"}, "IgnoreSystemd"},
		{slurm.Settings{CgroupPlugin: "disabled", ProctrackType: "proctrack/cgroup"}, "ProctrackType"},
	} {
		got := ""
		for _, f := range checkCgroups(c.settings) {
			got += f.Subject
		}
		if got != c.want {
			t.Errorf("for %+v it blames %q, want %q", c.settings, got, c.want)
		}
	}
}
