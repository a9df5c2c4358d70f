package command

import (
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
)

type pool struct{ *config.Pool }

func (p pool) Rows() []config.Row {
	return []config.Row{
		{Name: "demand-keys", Derived: "; for a head command, default"},
		{Name: "os", Help: "; for a head command any will do by default, unless script-path is a .ps1 file"},
	}
}

func (p pool) Complete() {
	if !p.Given("demand-keys") {
		p.DemandKeys = []string{hpcclient.DefaultKey}
	}
	// Only a PowerShell script tells what the site's workers run on.
	if !p.Given("os") && p.ScriptType() != ".ps1" {
		p.OS = ""
		p.Derive("os")
	}
}

// BuildArguments tells the worker whose jobs to take. The lender tells it its name and size.
func (p pool) BuildArguments() []string {
	args := []string{"-groups", strings.Join(p.DemandKeys, ",")}
	if p.Headnode != "" {
		args = append(args, "-headnode", p.Headnode)
	}
	return args
}

// Check has nothing to add: the program takes any pool.
func (p pool) Check() {}
