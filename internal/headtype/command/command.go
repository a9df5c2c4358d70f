// Package command is the head type for a site's own program: its settings, and its part of doctor.
package command

import (
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"

	"github.com/hpcpool/hpcpool/hpcclient/command"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

const title = "a head command"

// Type is for [config.RegisterHeadTypes].
var Type = config.HeadType{
	Name: "command", Title: title, NoGroups: true,
	NewSite: func(s *config.Site) config.HeadSite { return &site{Site: s} },
	NewPool: func(p *config.Pool) config.HeadPool { return pool{p} },
}

type site struct {
	*config.Site
	program string
}

func (s *site) Rows() []config.Row {
	return []config.Row{
		{Name: "head-command", Before: "head-ca", Target: config.File(&s.program),
			Help: "the program that speaks for the site's own queue; required for head-type command"},
		{Name: "head-timeout", Help: "; for a head command, for each run"},
		{Name: "framework-name", Derived: "; for a head command, hpcpool-command, and -GROUP likewise"},
	}
}

// ClusterName does not follow the path, so that the program can be renamed while machines are held.
func (s *site) ClusterName() string { return "command" }

func (s *site) Build() {
	s.Require("head-command", "the path of the program that speaks for your queue")
	for _, name := range []string{"head-url", "head-ca"} {
		if s.Given(name) {
			s.Warn(name, "it has no effect on %s, which finds its queue by itself: leave it out", title)
		}
	}
	if s.program == "" {
		return
	}
	// A full path is never looked for on PATH, so what runs is what was checked.
	path, err := filepath.Abs(s.program)
	if err == nil {
		path, err = exec.LookPath(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.Fail("head-command", "%s does not exist: give the program's path, with no arguments", s.program)
	case err != nil:
		s.Fail("head-command", "%s cannot be run (%v): name a file that this account may execute", s.program, errors.Unwrap(err))
	default:
		s.Guard("head-command", path, permission.Protected)
		client := command.New(path, s.HeadTimeout)
		s.Head, s.HeadChecks = client, exam{client: client}.suite
	}
}
