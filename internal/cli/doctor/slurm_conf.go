package doctor

import (
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// Up to the release flatTreeUntil, dynamic nodes cannot pass messages on to each other.
	flatTreeWidth = 65533
	flatTreeUntil = "23.11"

	thenRestart     = ", and restart slurmctld"
	thenReconfigure = ", and run: scontrol reconfigure"
)

func slurmSetting(name string) topic { return topic{"slurm-conf", name} }

func (s site) checkSlurmConf(survey slurm.Survey, settings slurm.Settings) []Finding {
	found := slices.Concat(s.checkJoining(survey, settings), s.checkNodeCount(survey, settings), s.checkDefaultMemory(settings), checkJobSafety(settings))
	if len(found) == 0 {
		found = append(found, slurmSetting("").ok("its settings suit dynamic nodes"))
	}
	return append(found, checkRights(survey.User, settings))
}

// checkJoining finds what would keep a borrowed machine out of its partition.
func (s site) checkJoining(survey slurm.Survey, settings slurm.Settings) (found []Finding) {
	if settings.SelectType != "select/cons_tres" {
		found = append(found, slurmSetting("SelectType").fail("it is %s, which has no dynamic nodes", settings.SelectType).
			mend("set SelectType=select/cons_tres"+thenRestart))
	}
	// Releases are year.month, two digits each, so they sort as text.
	if survey.Release < flatTreeUntil && settings.TreeWidth < flatTreeWidth {
		found = append(found, slurmSetting("TreeWidth").fail("it is %d, but Slurm %s cannot pass messages on through dynamic nodes", settings.TreeWidth, survey.Release).
			mend("set TreeWidth=%d"+thenRestart, flatTreeWidth))
	}
	for _, name := range s.partitions() {
		if sets, exists := anyCase(settings.NodeSets, name); exists && len(sets) == 0 {
			found = append(found, slurmSetting("NodeSet").warn("partition %s takes its nodes from no node set, so a borrowed node may not enter it", name).
				mend("nothing if it has Nodes=ALL, which Slurm does not show; otherwise add NodeSet=%[1]s-nodes Feature=%[1]s, add %[1]s-nodes to the partition's Nodes"+thenRestart, name))
		}
	}
	configless := func(p grow.Pool) bool { return slices.Contains(s.Setups[p.Name].Command.Args, "-headnode") }
	if slices.ContainsFunc(s.Policy.Pools, configless) && !containsFold(settings.SlurmctldParameters, "enable_configless") {
		found = append(found, slurmSetting("SlurmctldParameters").fail("with --headnode a node fetches slurm.conf from slurmctld, which does not serve it").
			mend("leave out --headnode and put slurm.conf on each machine; or add enable_configless"+thenRestart))
	}
	takesGPUs := func(p grow.Pool) bool { return p.MinGPUs > 0 || p.AllowGPUs }
	if slices.ContainsFunc(s.Policy.Pools, takesGPUs) && !containsFold(settings.GresTypes, "gpu") {
		found = append(found, slurmSetting("GresTypes").fail("a pool takes machines with GPUs, but Slurm knows of no such resource").
			mend("add gpu to GresTypes, describe the devices in gres.conf"+thenRestart))
	}
	return found
}

func (s site) checkNodeCount(survey slurm.Survey, settings slurm.Settings) []Finding {
	about, room, wanted := slurmSetting("MaxNodeCount"), settings.MaxNodeCount-survey.OtherNodes, 0
	for _, pool := range s.Policy.Pools {
		wanted = min(wanted+pool.Limits.MaxNodes, grow.Unlimited)
	}
	const raise = "set MaxNodeCount to the most nodes that the cluster will ever have, State=FUTURE ones included" + thenRestart
	switch {
	case room <= 0:
		return []Finding{about.fail("it is %d, which leaves no room for a dynamic node", settings.MaxNodeCount).mend(raise)}
	case wanted > room:
		return []Finding{about.warn("it leaves room for at most %s, and the pools may borrow more, which could not join", units.Counted(room, "node")).
			mend("give each pool a --max-nodes that fits; or " + raise)}
	}
	return nil
}

// checkDefaultMemory finds jobs that take more than their records show.
func (s site) checkDefaultMemory(settings slurm.Settings) (found []Finding) {
	for _, name := range s.partitions() {
		if containsFold(settings.WholeMemory, name) {
			found = append(found, slurmSetting("DefMemPerCPU").
				warn("it is not set, so in partition %s a job without --mem takes a whole node, and the pool grows too slowly for such jobs", name).
				mend("set DefMemPerCPU, for the partition or the cluster"+thenReconfigure))
		}
	}
	return found
}

// checkJobSafety finds what would have a job rejected, stuck or lost.
func checkJobSafety(settings slurm.Settings) (found []Finding) {
	if settings.EnforcePartLimits != "NO" {
		found = append(found, slurmSetting("EnforcePartLimits").warn("it is %s, so a job that needs more nodes than there are now is rejected, and makes no demand", settings.EnforcePartLimits).
			mend("set EnforcePartLimits=NO"+thenReconfigure))
	}
	if settings.SlurmdTimeout == 0 {
		found = append(found, slurmSetting("SlurmdTimeout").fail("it is 0, so Slurm never notices a dead machine, whose job and record would stay").
			mend("set SlurmdTimeout=300, or less"+thenReconfigure))
	}
	if !settings.JobRequeue {
		found = append(found, slurmSetting("JobRequeue").warn("it is off, so the job of a machine that dies fails unless it was submitted with --requeue").
			mend("set JobRequeue=1"+thenReconfigure))
	}
	if settings.ReturnToService == 0 {
		found = append(found, slurmSetting("ReturnToService").warn("it is 0, so a node that was briefly out of reach stays down, and is given back as dead").
			mend("set ReturnToService=2"+thenReconfigure))
	}
	return found
}

// checkRights goes by the user's name, since only a change would show an administrator's rights.
func checkRights(user string, settings slurm.Settings) Finding {
	about := topic{"head-user", user}
	if user == "root" || user == settings.SlurmUser {
		return about.ok("may see every job, and change nodes")
	}
	lacks := "cannot drain or remove a node"
	if containsFold(settings.PrivateData, "jobs") || containsFold(settings.PrivateData, "nodes") {
		lacks += ", and PrivateData hides jobs or nodes from it"
	}
	return about.warn("is neither root nor SlurmUser, so unless it is an administrator it %s", lacks).
		mend("use a token of %s, or run: sacctmgr modify user USER set AdminLevel=Administrator", settings.SlurmUser)
}
