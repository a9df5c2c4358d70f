package hpcpack

import (
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/config/credential"
)

const (
	windowsTemplate   = "Default ComputeNode Template"
	linuxTemplate     = "LinuxNode Template"
	thumbprintMeaning = "the thumbprint of the cluster's certificate"
)

type pool struct {
	*config.Pool
	setupPath, thumbprint string
}

func thumbprintIn(p *config.Pool) string { return p.Head.(*pool).thumbprint }

func (p *pool) Rows() []config.Row {
	return []config.Row{
		{Name: "setup-path", Before: "headnode", Target: config.Path(&p.setupPath),
			Help: "the HPC Pack installer's path on the node; required for HPC Pack"},
		{Name: "ssl-thumbprint", Before: "command", Target: config.Text(&p.thumbprint, "hex", credential.ParseThumbprint), Cluster: true,
			Help: "thumbprint of the cluster's certificate; required for HPC Pack"},
		{Name: "template", Before: "user", Target: config.Word(&p.Template), Derived: `"` + windowsTemplate + `" or, off Windows, "` + linuxTemplate + `"`,
			Help: "HPC Pack node template to assign"},
		{Name: "demand-keys", Derived: "; without one, default, computenodes, mesos and, off Windows, linuxnodes"},
		{Name: "headnode", Help: "; required for HPC Pack"},
	}
}

func (p *pool) Complete() {
	// Every node joins these groups, so a job that names one can run on any.
	keys, template := []string{hpcclient.DefaultKey, "computenodes", strings.ToLower(config.OwnerGroup)}, windowsTemplate
	if !p.IsWindows() {
		keys, template = append(keys, "linuxnodes"), linuxTemplate
	}
	if !p.Given("demand-keys") {
		p.DemandKeys = keys
	}
	if !p.Given("template") {
		p.Template = template
		p.Derive("template", template)
	}
}

// BuildArguments returns the three parameters of hpcpack-mesos's script.
func (p *pool) BuildArguments() []string {
	p.Require("setup-path", "the HPC Pack installer's path on the nodes")
	p.Require("ssl-thumbprint", thumbprintMeaning)
	return []string{"-setupPath", p.setupPath, "-headnode", p.Headnode, "-sslthumbprint", p.thumbprint}
}

// Check has nothing to add: HPC Pack takes any pool.
func (p *pool) Check() {}
