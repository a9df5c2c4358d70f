package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const runsVariable, complaintVariable = "FAKE_SCONTROL_RUNS", "FAKE_SCONTROL_COMPLAINT"

// TestMain lets this program stand in for scontrol, on any system.
func TestMain(m *testing.M) {
	path := os.Getenv(runsVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	complaint := os.Getenv(complaintVariable)
	if os.Getenv("SLURM_JWT") != rootToken {
		complaint = "no token"
	}
	earlier, _ := os.ReadFile(path)
	if err := os.WriteFile(path, fmt.Appendln(earlier, strings.Join(os.Args[1:], "|")), 0o600); err != nil || complaint != "" {
		fmt.Fprintln(os.Stderr, complaint)
		os.Exit(1)
	}
}

// fakeScontrol returns a function that lists each run's arguments. With a complaint, every run fails.
func fakeScontrol(t *testing.T, complaint string) func() []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "runs")
	t.Setenv(runsVariable, path)
	t.Setenv(complaintVariable, complaint)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return func() (runs []string) {
		text, _ := os.ReadFile(path) // There is none before the first run.
		for line := range strings.Lines(string(text)) {
			runs = append(runs, strings.TrimSpace(line))
		}
		return runs
	}
}

func TestScontrolsFailuresNameTheirMend(t *testing.T) {
	r := changeable(t, 38)
	fakeScontrol(t, "slurm_update error: Invalid user id")
	wantError(t, r.drain(t.Context(), []string{"idle"}), "`root` may not change nodes")
	fakeScontrol(t, "bad token "+rootToken)
	wantError(t, r.drain(t.Context(), []string{"idle"}), "`bad token (token)`")
	r.config.Scontrol = filepath.Join(t.TempDir(), "absent")
	wantError(t, r.drain(t.Context(), []string{"idle"}), "install Slurm's client programs")
}

func TestScontrolGetsManyNodesInBatches(t *testing.T) {
	r, runs := newRig(t, 38), fakeScontrol(t, "")
	var names, records []string
	for i := range batchSize + 1 {
		names = append(names, fmt.Sprintf("n%03d", i))
		records = append(records, node(names[i], "idle", "DRAIN"))
	}
	r.answer("nodes", list("nodes", records...))
	must(t, r.remove(t.Context(), names))
	wantEqual(t, runs(), []string{"delete|nodename=" + strings.Join(names[:batchSize], ","), "delete|nodename=n200"})
}

func TestSettings(t *testing.T) {
	got, err := parseSettings(`Configuration data as of 2026-01-05T10:00:00
DefMemPerNode           = UNLIMITED
EnforcePartLimits       = NO
GresTypes               = (null)
JobRequeue              = 1
MaxNodeCount            = 16
PrivateData             = jobs,usage
ProctrackType           = proctrack/cgroup
ReturnToService         = 2
SelectType              = select/cons_tres
SelectTypeParameters    = CR_CORE_MEMORY
SlurmUser               = slurm(64030)
SlurmctldParameters     = enable_configless,cloud_dns
SlurmdTimeout           = 300 sec
TreeWidth               = 65533

Cgroup Support Configuration:
CgroupPlugin            = autodetect
IgnoreSystemd           = yes
`, "PartitionName=fixed Default=NO Nodes=n1 State=UP DefMemPerCPU=2000\nPartitionName=burst Default=YES NodeSets=a,b Nodes=(null) State=UP\n")
	must(t, err)
	wantEqual(t, got, Settings{
		SelectType: "select/cons_tres", EnforcePartLimits: "NO", SlurmUser: "slurm",
		SlurmctldParameters: []string{"enable_configless", "cloud_dns"}, GresTypes: []string{}, PrivateData: []string{"jobs", "usage"},
		MaxNodeCount: 16, TreeWidth: 65533, ReturnToService: 2, SlurmdTimeout: 5 * time.Minute, JobRequeue: true,
		ProctrackType: "proctrack/cgroup", CgroupPlugin: "autodetect", IgnoreSystemd: true, WholeMemory: true, OwnDefaultMemory: []string{"fixed"},
	})
	_, err = parseSettings("usage: another program", "")
	wantError(t, err, "check that the program is Slurm's")
}
