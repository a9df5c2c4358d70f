package slurm

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Settings are those of slurm.conf that bear on dynamic nodes, under Slurm's own
// names. The values are the ones in force.
type Settings struct {
	SelectType, EnforcePartLimits, SlurmUser    string
	SlurmctldParameters, GresTypes, PrivateData []string
	MaxNodeCount, TreeWidth, ReturnToService    int
	SlurmdTimeout                               time.Duration
	JobRequeue                                  bool
	// CgroupPlugin and IgnoreSystemd are cgroup.conf's. The first is empty unless slurm.conf names a plugin that uses cgroups.
	ProctrackType, CgroupPlugin string
	IgnoreSystemd               bool
	// WholeMemory is set if a job that asks for no memory is given all of a node's,
	// except in the partitions that have their OwnDefaultMemory.
	WholeMemory      bool
	OwnDefaultMemory []string
}

// Settings reads them for a diagnosis, and changes nothing. It runs scontrol,
// since the API does not offer them.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	config, err := c.scontrol(ctx, "show", "config")
	if err != nil {
		return Settings{}, err
	}
	partitions, err := c.scontrol(ctx, "show", "partitions", "--all", "--oneliner")
	if err != nil {
		return Settings{}, err
	}
	return parseSettings(config, partitions)
}

var (
	// leadingValue leaves out what follows a value, as in "300 sec" and "slurm(64030)".
	leadingValue  = regexp.MustCompile(`^[^\s(]*`)
	partitionLine = regexp.MustCompile(`(?m)^PartitionName=(\S+).*`)
	defaultMemory = regexp.MustCompile(`\bDefMemPer(CPU|Node) *= *[1-9]`)
)

func parseSettings(config, partitions string) (Settings, error) {
	shown := map[string]string{}
	for line := range strings.Lines(config) {
		if name, value, found := strings.Cut(line, "= "); found {
			shown[strings.TrimSpace(name)] = leadingValue.FindString(value)
		}
	}
	if shown["SelectType"] == "" {
		return Settings{}, fmt.Errorf("scontrol show config printed no SelectType, but %s: check that the program is Slurm's", quote(config))
	}
	// Slurm shows some settings only where they are set.
	amount := func(name string) int {
		n, _ := strconv.Atoi(shown[name])
		return n
	}
	settings := Settings{
		SelectType: shown["SelectType"], EnforcePartLimits: shown["EnforcePartLimits"], SlurmUser: shown["SlurmUser"],
		SlurmctldParameters: commaList(shown["SlurmctldParameters"]), GresTypes: commaList(shown["GresTypes"]), PrivateData: commaList(shown["PrivateData"]),
		MaxNodeCount: amount("MaxNodeCount"), TreeWidth: amount("TreeWidth"), ReturnToService: amount("ReturnToService"),
		SlurmdTimeout: time.Duration(amount("SlurmdTimeout")) * time.Second, JobRequeue: shown["JobRequeue"] != "0" && !strings.EqualFold(shown["JobRequeue"], "no"),
		ProctrackType: shown["ProctrackType"], CgroupPlugin: shown["CgroupPlugin"], IgnoreSystemd: shown["IgnoreSystemd"] == "yes",
	}
	// Another plugin must give way to cons_tres, which counts memory by default.
	countsMemory := strings.Contains(strings.ToUpper(shown["SelectTypeParameters"]), "MEMORY") || settings.SelectType != "select/cons_tres"
	settings.WholeMemory = countsMemory && !defaultMemory.MatchString(config)
	for _, parts := range partitionLine.FindAllStringSubmatch(partitions, -1) {
		if defaultMemory.MatchString(parts[0]) {
			settings.OwnDefaultMemory = append(settings.OwnDefaultMemory, parts[1])
		}
	}
	return settings, nil
}
