package slurm

import (
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// Up to the release flatTreeUntil, dynamic nodes cannot pass messages on to each other.
	flatTreeWidth = 65533
	flatTreeUntil = "23.11"

	thenRestart     = ", and restart slurmctld"
	thenReconfigure = ", and run: scontrol reconfigure"
)

func slurmSetting(name string) diagnosis.Topic { return diagnosis.About("slurm-conf", name) }

func (s exam) checkSlurmConf(survey slurm.Survey, settings slurm.Settings) []diagnosis.Finding {
	found := slices.Concat(s.checkJoining(survey, settings), s.checkNodeCount(survey, settings), s.checkDefaultMemory(settings), checkJobSafety(settings))
	if len(found) == 0 {
		found = append(found, slurmSetting("").OK("its settings suit dynamic nodes"))
	}
	return append(found, checkRights(survey.User, settings))
}

// checkJoining finds what would keep a borrowed machine out of its partition.
func (s exam) checkJoining(survey slurm.Survey, settings slurm.Settings) (found []diagnosis.Finding) {
	if settings.SelectType != "select/cons_tres" {
		found = append(found, slurmSetting("SelectType").Fail("it is %s, which has no dynamic nodes", settings.SelectType).
			WithMend("set SelectType=select/cons_tres"+thenRestart))
	}
	// Releases are year.month, two digits each, so they sort as text.
	if survey.Release < flatTreeUntil && settings.TreeWidth < flatTreeWidth {
		found = append(found, slurmSetting("TreeWidth").Fail("it is %d, but Slurm %s cannot pass messages on through dynamic nodes", settings.TreeWidth, survey.Release).
			WithMend("set TreeWidth=%d"+thenRestart, flatTreeWidth))
	}
	for _, name := range s.partitions() {
		if sets, exists := anyCase(settings.NodeSets, name); exists && len(sets) == 0 {
			found = append(found, slurmSetting("NodeSet").Warn("partition %s takes its nodes from no node set, so a borrowed node may not enter it", name).
				WithMend("nothing if it has Nodes=ALL, which Slurm does not show; otherwise add NodeSet=%[1]s-nodes Feature=%[1]s, add %[1]s-nodes to the partition's Nodes"+thenRestart, name))
		}
	}
	configless := func(p grow.Pool) bool { return slices.Contains(s.Setups[p.Name].Command.Args, "-headnode") }
	if slices.ContainsFunc(s.Policy.Pools, configless) && !diagnosis.ContainsFold(settings.SlurmctldParameters, "enable_configless") {
		found = append(found, slurmSetting("SlurmctldParameters").Fail("with --headnode a node fetches slurm.conf from slurmctld, which does not serve it").
			WithMend("leave out --headnode and put slurm.conf on each machine; or add enable_configless"+thenRestart))
	}
	takesGPUs := func(p grow.Pool) bool { return p.MinGPUs > 0 || p.AllowGPUs }
	if slices.ContainsFunc(s.Policy.Pools, takesGPUs) && !diagnosis.ContainsFold(settings.GresTypes, "gpu") {
		found = append(found, slurmSetting("GresTypes").Fail("a pool takes machines with GPUs, but Slurm knows of no such resource").
			WithMend("add gpu to GresTypes, describe the devices in gres.conf"+thenRestart))
	}
	return found
}

func (s exam) checkNodeCount(survey slurm.Survey, settings slurm.Settings) []diagnosis.Finding {
	about, room, wanted := slurmSetting("MaxNodeCount"), settings.MaxNodeCount-survey.OtherNodes, 0
	for _, pool := range s.Policy.Pools {
		wanted = min(wanted+pool.Limits.MaxNodes, grow.Unlimited)
	}
	const raise = "set MaxNodeCount to the most nodes that the cluster will ever have, State=FUTURE ones included" + thenRestart
	switch {
	case room <= 0:
		return []diagnosis.Finding{about.Fail("it is %d, which leaves no room for a dynamic node", settings.MaxNodeCount).WithMend(raise)}
	case wanted > room:
		return []diagnosis.Finding{about.Warn("it leaves room for at most %s, and the pools may borrow more, which could not join", units.Counted(room, "node")).
			WithMend("give each pool a --max-nodes that fits; or " + raise)}
	}
	return nil
}

// checkDefaultMemory finds jobs that take more than their records show.
func (s exam) checkDefaultMemory(settings slurm.Settings) (found []diagnosis.Finding) {
	for _, name := range s.partitions() {
		if diagnosis.ContainsFold(settings.WholeMemory, name) {
			found = append(found, slurmSetting("DefMemPerCPU").
				Warn("it is not set, so in partition %s a job without --mem takes a whole node, and the pool grows too slowly for such jobs", name).
				WithMend("set DefMemPerCPU, for the partition or the cluster"+thenReconfigure))
		}
	}
	return found
}

// checkJobSafety finds what would have a job rejected, stuck or lost.
func checkJobSafety(settings slurm.Settings) (found []diagnosis.Finding) {
	if settings.EnforcePartLimits != "NO" {
		found = append(found, slurmSetting("EnforcePartLimits").Warn("it is %s, so a job that needs more nodes than there are now is rejected, and makes no demand", settings.EnforcePartLimits).
			WithMend("set EnforcePartLimits=NO"+thenReconfigure))
	}
	if settings.SlurmdTimeout == 0 {
		found = append(found, slurmSetting("SlurmdTimeout").Fail("it is 0, so Slurm never notices a dead machine, whose job and record would stay").
			WithMend("set SlurmdTimeout=300, or less"+thenReconfigure))
	}
	if !settings.JobRequeue {
		found = append(found, slurmSetting("JobRequeue").Warn("it is off, so the job of a machine that dies fails unless it was submitted with --requeue").
			WithMend("set JobRequeue=1"+thenReconfigure))
	}
	if settings.ReturnToService == 0 {
		found = append(found, slurmSetting("ReturnToService").Warn("it is 0, so a node that was briefly out of reach stays down, and is given back as dead").
			WithMend("set ReturnToService=2"+thenReconfigure))
	}
	return found
}

// checkRights goes by the user's name, since only a change would show an administrator's rights.
func checkRights(user string, settings slurm.Settings) diagnosis.Finding {
	about := diagnosis.About("head-user", user)
	if user == "root" || user == settings.SlurmUser {
		return about.OK("may see every job, and change nodes")
	}
	lacks := "cannot drain or remove a node"
	if diagnosis.ContainsFold(settings.PrivateData, "jobs") || diagnosis.ContainsFold(settings.PrivateData, "nodes") {
		lacks += ", and PrivateData hides jobs or nodes from it"
	}
	return about.Warn("is neither root nor SlurmUser, so unless it is an administrator it %s", lacks).
		WithMend("use a token of %s, or run: sacctmgr modify user USER set AdminLevel=Administrator", settings.SlurmUser)
}
