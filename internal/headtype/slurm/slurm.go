// Package slurm is the head type for Slurm: its settings, and its part of doctor.
package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// Type is for [config.RegisterHeadTypes].
var Type = config.HeadType{
	Name: "slurm", Title: "Slurm",
	OptionalSteps: []hpcclient.Step{hpcclient.Ungroup, hpcclient.SetDeadline},
	NewSite:       func(s *config.Site) config.HeadSite { return &site{Site: s} },
	NewPool:       func(p *config.Pool) config.HeadPool { return pool{p} },
}

type site struct {
	*config.Site
	tokenFile, user, scontrol string
}

func (s *site) Rows() []config.Row {
	return []config.Row{
		{Name: "head-token-file", Before: "head-allow-http", Target: config.File(&s.tokenFile),
			Help: "file with the output of 'scontrol token', read again for each request; required for Slurm"},
		{Name: "head-user", Before: "head-allow-http", Target: config.Word(&s.user), Derived: "the user that the token names",
			Help: "the Slurm user whose token it is"},
		{Name: "scontrol", Before: "mesos", Target: config.Program(&s.scontrol), Derived: "scontrol, on PATH",
			Help: "the program that sets deadlines on nodes, and on Slurm 22.05 makes every change"},
		{Name: "head-url", Help: "; for Slurm, slurmrestd's unix:// socket or URL, which is required"},
		{Name: "head-timeout", Help: "; for Slurm, for each MiB of a reply"},
		{Name: "head-ca", Help: "; for Slurm, in place of the system's"},
		{Name: "framework-name", Derived: "; for Slurm, hpcpool-slurm, and -PARTITION likewise"},
	}
}

func (s *site) ClusterName() string { return "slurm" }

func (s *site) Build() {
	s.Require("head-url", "slurmrestd's URL, such as unix:///run/slurmrestd/socket")
	s.Require("head-token-file", "a file that holds the output of 'scontrol token'")
	authorities := s.ReadAuthorities("head-ca", s.HeadCA)
	if s.tokenFile != "" {
		s.checkToken()
	}
	if s.Given("head-url") && s.Sound("head-url") {
		if err := s.checkURL(); err != nil {
			s.Fail("head-url", "%v", err)
		}
	}
	if s.Failed() {
		return
	}
	partitions := map[string][]string{}
	for _, p := range s.Pools {
		for _, key := range p.DemandKeys {
			partitions[key] = p.Features
		}
	}
	s.Fix("partition", fmt.Sprint(partitions))
	client, err := slurm.New(slurm.Config{
		URL: s.HeadURLs[0], Insecure: s.Consent, Authorities: authorities, Timeout: s.HeadTimeout,
		TokenFile: s.tokenFile, User: s.user, Scontrol: s.scontrol, OwnerFeature: config.OwnerGroup, Partitions: partitions,
	})
	if err != nil {
		s.Fail("head-url", "%v", err)
		return
	}
	s.Head, s.HeadChecks = client, exam{client: client}.suite
}

// checkToken leaves the file's content alone, since that is replaced from time to time.
func (s *site) checkToken() {
	const limit = 64 << 10
	if _, err := textfile.ReadRaw(s.tokenFile, limit); err != nil {
		s.FailToRead("head-token-file", err)
	}
	s.Guard("head-token-file", s.tokenFile, permission.Secret)
	s.TrackToken("head-token", "unless a timer is about to renew it, "+newToken, s.tokenFile, "")
	// It is handed the token.
	if program, err := exec.LookPath(cmp.Or(s.scontrol, "scontrol")); err == nil {
		s.Guard("scontrol", program, permission.Protected)
	}
}

func (s *site) checkURL() error {
	if len(s.HeadURLs) != 1 {
		return fmt.Errorf("it has %d URLs: give one, since slurmrestd itself finds the active slurmctld", len(s.HeadURLs))
	}
	server, err := slurm.ParseAddress(s.HeadURLs[0], s.Consent)
	if err != nil || server.Socket == "" {
		return err
	}
	return checkSocketFolder(filepath.Dir(server.Socket))
}

// checkSocketFolder judges a missing folder by who could make it, since slurmrestd may start later.
func checkSocketFolder(path string) error {
	info, err := os.Stat(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return checkSocketFolder(parent)
	}
	if err == nil && info.Mode()&0o022 != 0 && runtime.GOOS != "windows" {
		return fmt.Errorf("others can write to %s, so another program could put its socket there and get the token: give slurmrestd a folder of its own, with mode 0750", path)
	}
	return nil
}
