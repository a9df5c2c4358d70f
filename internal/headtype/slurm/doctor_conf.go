package slurm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// Up to the release flatTreeUntil, dynamic nodes cannot pass messages on to each other.
	flatTreeWidth = 65533
	flatTreeUntil = "23.11"

	thenRestart       = ", and restart slurmctld"
	thenReconfigure   = ", and run: scontrol reconfigure"
	setAndRestart     = "set this in slurm.conf" + thenRestart
	setAndReconfigure = "set this in slurm.conf" + thenReconfigure
)

func slurmSetting(name string) diagnosis.Topic { return diagnosis.About("slurm-conf", name) }

// neededLines are the mends of a slurm.conf that sets nothing.
func (s exam) neededLines(survey slurm.Survey, otherNodes int) (lines []string) {
	defaults := slurm.Settings{EnforcePartLimits: "NO", SlurmdTimeout: 5 * time.Minute, JobRequeue: true, WholeMemory: true}
	for _, f := range s.checkSlurmConf(survey, defaults, otherNodes) {
		lines = append(lines, f.Lines...)
	}
	return lines
}

// checkSlurmConf counts the proposed placeholders among otherNodes.
func (s exam) checkSlurmConf(survey slurm.Survey, settings slurm.Settings, otherNodes int) []diagnosis.Finding {
	found := slices.Concat(s.checkJoining(survey, settings), checkCgroups(settings), s.checkNodeCount(settings, otherNodes), s.checkDefaultMemory(settings), checkJobSafety(settings))
	if len(found) == 0 {
		found = append(found, slurmSetting("").OK("its settings suit dynamic nodes"))
	}
	return append(found, checkRights(survey.User, settings))
}

// checkJoining finds what would keep a borrowed machine out of its partition.
func (s exam) checkJoining(survey slurm.Survey, settings slurm.Settings) (found []diagnosis.Finding) {
	if settings.SelectType != "select/cons_tres" {
		found = append(found, slurmSetting("SelectType").Fail("it is %s, which has no dynamic nodes", settings.SelectType).
			WithMend(setAndRestart).WithLines("SelectType=select/cons_tres"))
	}
	// Releases are year.month, two digits each, so they sort as text.
	if survey.Release < flatTreeUntil && settings.TreeWidth < flatTreeWidth {
		found = append(found, slurmSetting("TreeWidth").Fail("it is %d, but Slurm %s cannot pass messages on through dynamic nodes", settings.TreeWidth, survey.Release).
			WithMend(setAndRestart).WithLines(fmt.Sprint("TreeWidth=", flatTreeWidth)))
	}
	configless := func(p grow.Pool) bool { return slices.Contains(s.Setups[p.Name].Command.Args, "-headnode") }
	if slices.ContainsFunc(s.Policy.Pools, configless) && !diagnosis.ContainsFold(settings.SlurmctldParameters, "enable_configless") {
		found = append(found, slurmSetting("SlurmctldParameters").Fail("with --headnode a node fetches slurm.conf from slurmctld, which does not serve it").
			WithMend("leave out --headnode and put slurm.conf on each machine; or "+setAndRestart).
			WithLines(extended("SlurmctldParameters", settings.SlurmctldParameters, "enable_configless")))
	}
	takesGPUs := func(p grow.Pool) bool { return p.MinGPUs > 0 || p.AllowGPUs }
	if slices.ContainsFunc(s.Policy.Pools, takesGPUs) && !diagnosis.ContainsFold(settings.GresTypes, "gpu") {
		found = append(found, slurmSetting("GresTypes").Fail("a pool takes machines with GPUs, but Slurm knows of no such resource").
			WithMend("describe the devices in gres.conf, "+setAndRestart).WithLines(extended("GresTypes", settings.GresTypes, "gpu")))
	}
	return found
}

// extended is the line of a list with one more item.
func extended(setting string, list []string, item string) string {
	return setting + "=" + strings.Join(slices.Concat(list, []string{item}), ",")
}

// checkCgroups goes by the head's cgroup.conf, which the machines share as a rule.
func checkCgroups(settings slurm.Settings) []diagnosis.Finding {
	switch plugin := settings.CgroupPlugin; {
	case plugin == "disabled" && settings.ProctrackType == "proctrack/cgroup":
		return []diagnosis.Finding{slurmSetting("ProctrackType").Fail("it needs cgroups, which cgroup.conf disables").
			WithMend(setAndRestart).WithLines("ProctrackType=proctrack/linuxproc")}
	case (plugin == "autodetect" || plugin == "cgroup/v2") && !settings.IgnoreSystemd:
		return []diagnosis.Finding{diagnosis.About("cgroup-conf", "IgnoreSystemd").Warn("it is off, so with cgroup v2 slurmd gives systemd a process id that is wrong outside the node script's namespace").
			WithMend("nothing if the machines have cgroup v1; otherwise set IgnoreSystemd=yes in cgroup.conf, or for unprivileged pods CgroupPlugin=disabled" + thenReconfigure)}
	}
	return nil
}

func (s exam) checkNodeCount(settings slurm.Settings, otherNodes int) []diagnosis.Finding {
	about, room, wanted := slurmSetting("MaxNodeCount"), settings.MaxNodeCount-otherNodes, 0
	for _, pool := range s.Policy.Pools {
		most := pool.Limits.MaxNodes
		if most >= grow.Unlimited {
			most = max(len(s.borrowable(pool)), 1)
		}
		wanted += most
	}
	line := fmt.Sprint("MaxNodeCount=", otherNodes+wanted)
	switch {
	case room <= 0:
		return []diagnosis.Finding{about.Fail("it is %d, which leaves no room for a dynamic node beside %d others, placeholders included", settings.MaxNodeCount, otherNodes).
			WithMend(setAndRestart).WithLines(line)}
	case wanted > room:
		return []diagnosis.Finding{about.Warn("it leaves room for at most %s, and the pools may borrow more, which could not join", units.Counted(room, "node")).
			WithMend("give each pool a --max-nodes that fits; or " + setAndRestart).WithLines(line)}
	}
	return nil
}

// checkDefaultMemory finds jobs that take more than their records show.
func (s exam) checkDefaultMemory(settings slurm.Settings) []diagnosis.Finding {
	whole := slices.DeleteFunc(s.partitions(), func(name string) bool { return diagnosis.ContainsFold(settings.OwnDefaultMemory, name) })
	if !settings.WholeMemory || len(whole) == 0 {
		return nil
	}
	finding := slurmSetting("DefMemPerCPU").
		Warn("it is not set, so in these partitions a job without --mem takes a whole node, and the pool grows too slowly for such jobs").
		Naming(whole).WithMend("set DefMemPerCPU, for each partition or the cluster" + thenReconfigure)
	var shares []int
	for _, pool := range s.Policy.Pools {
		for _, machine := range s.borrowable(pool) {
			// slurmd may find a little less than is offered.
			shares = append(shares, max(machine.MemoryMB/machine.Cores*9/10, 1))
		}
	}
	if len(shares) > 0 {
		finding = finding.WithLines(fmt.Sprint("DefMemPerCPU=", slices.Min(shares)))
	}
	return []diagnosis.Finding{finding}
}

// checkJobSafety finds what would have a job rejected, stuck or lost.
func checkJobSafety(settings slurm.Settings) (found []diagnosis.Finding) {
	if settings.EnforcePartLimits != "NO" {
		found = append(found, slurmSetting("EnforcePartLimits").Warn("it is %s, so a job that needs more nodes than there are now is rejected, and makes no demand", settings.EnforcePartLimits).
			WithMend(setAndReconfigure).WithLines("EnforcePartLimits=NO"))
	}
	if settings.SlurmdTimeout == 0 {
		found = append(found, slurmSetting("SlurmdTimeout").Fail("it is 0, so Slurm never notices a dead machine, whose job and record would stay").
			WithMend(setAndReconfigure).WithLines("SlurmdTimeout=300"))
	}
	if !settings.JobRequeue {
		found = append(found, slurmSetting("JobRequeue").Warn("it is off, so the job of a machine that dies fails unless it was submitted with --requeue").
			WithMend(setAndReconfigure).WithLines("JobRequeue=1"))
	}
	if settings.ReturnToService == 0 {
		found = append(found, slurmSetting("ReturnToService").Warn("it is 0, so a node that was briefly out of reach stays down, and is given back as dead").
			WithMend(setAndReconfigure).WithLines("ReturnToService=2"))
	}
	return found
}

func isPrivileged(user string, settings slurm.Settings) bool {
	return user == "root" || user == settings.SlurmUser
}

// checkRights goes by the user's name, since only a change would show an administrator's rights.
func checkRights(user string, settings slurm.Settings) diagnosis.Finding {
	about := diagnosis.About("head-user", user)
	if isPrivileged(user, settings) {
		return about.OK("may see every job, and change nodes")
	}
	lacks := "cannot drain or remove a node"
	if diagnosis.ContainsFold(settings.PrivateData, "jobs") || diagnosis.ContainsFold(settings.PrivateData, "nodes") {
		lacks += ", and PrivateData hides jobs or nodes from it"
	}
	return about.Warn("is neither root nor SlurmUser, so unless it is an administrator it %s", lacks).
		WithMend("use a token of %s, or run: sacctmgr modify user USER set AdminLevel=Administrator", settings.SlurmUser)
}
