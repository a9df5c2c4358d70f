package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/internal/config"
)

var featureForm = regexp.MustCompile(`^\w[\w.-]*$`)

func checkFeature(name string) error {
	if !featureForm.MatchString(name) || len(name) > config.MaxNameLength {
		return fmt.Errorf("%q cannot be a Slurm node's feature: use one name of at most %d ASCII letters, digits, underscores, dots and hyphens", name, config.MaxNameLength)
	}
	return nil
}

type pool struct{ *config.Pool }

func (p pool) Rows() []config.Row {
	return []config.Row{
		{Name: "partition", Before: "demand-keys", Target: config.Name(&p.Partition, checkFeature), Derived: "the node group",
			Help: "the Slurm partition to grow; its nodes join with this name as a feature"},
		{Name: "features", Before: "demand-keys", Target: config.Names(&p.Features, checkFeature),
			Help: "further features of the pool's Slurm nodes, with commas between them"},
		{Name: "os", Help: "; for Slurm the default is linux"},
		{Name: "headnode", Help: ", and makes Slurm's nodes configless"},
	}
}

func (p pool) Complete() {
	if !p.Given("os") {
		p.OS = "linux"
		p.Derive("os", p.OS)
	}
	if !p.Given("partition") && p.NodeGroup != "" {
		p.Partition = p.NodeGroup
		p.Derive("partition", p.Partition)
	}
	features := append([]string{config.OwnerGroup, p.Partition, p.NodeGroup}, p.Features...)
	p.Features = slices.DeleteFunc(features, func(name string) bool { return name == "" })
}

func (p pool) BuildArguments() []string {
	args := []string{"-features", strings.Join(p.Features, ",")}
	if p.Headnode != "" {
		args = append(args, "-headnode", p.Headnode)
	}
	return args
}

func (p pool) Check() {
	if p.NodeGroup == "" {
		p.Require("partition", "the Slurm partition that the pool grows")
	} else if err := checkFeature(p.NodeGroup); err != nil && p.Sound("node-group") {
		p.Fail("node-group", "%v", err)
	}
	if p.IsWindows() {
		p.Fail("os", "Slurm's nodes cannot run %s: name a Linux system", p.OS)
	}
	if strings.Count(p.Headnode, ",") > 1 && !p.Given("command") {
		p.Fail("headnode", "slurmd asks at most two heads for its configuration: name the primary and one backup")
	}
}
