package config

import (
	"cmp"
	"errors"
	"os/exec"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/hpcpool/hpcpool/internal/security/permission"
)

// fileInUse is one that the controller comes back to while it runs.
// Those that it reads once are checked as they are read.
type fileInUse struct {
	setting string
	check   func() error
}

// CheckPermissions reports the files in use that have been opened to others since they were loaded.
func (s *Settings) CheckPermissions() (err error) {
	for _, file := range s.filesInUse {
		err = errors.Join(err, file.check())
	}
	return err
}

func (l *loading) checkFilesInUse() {
	s := &l.site
	add := func(setting, path string, level permission.Level) {
		s.filesInUse = append(s.filesInUse, fileInUse{setting, func() error {
			// Whoever opens the file says if it is missing.
			if err := permission.Check(path, level); permission.IsRefusal(err) {
				return err
			}
			return nil
		}})
	}
	if dir := s.StateDir; !s.Policy.DryRun {
		s.filesInUse = append(s.filesInUse, fileInUse{"state-dir", func() error { return permission.CheckFolder(dir) }})
		if s.Listen != "" {
			add("token-file", s.TokenFile, permission.Secret)
		}
	}
	if s.HeadType == Slurm && s.headTokenFile != "" {
		add("head-token-file", s.headTokenFile, permission.Secret)
		// It is handed the token.
		if program, err := exec.LookPath(cmp.Or(s.scontrol, "scontrol")); err == nil {
			add("scontrol", program, permission.Protected)
		}
	}
	for _, file := range s.filesInUse {
		if err := file.check(); err != nil {
			l.fail(l.outcomes[file.setting].from, "%v", err)
		}
	}
}

// levelOf makes a secret of a configuration file that has a login in an address.
func levelOf(text []byte) permission.Level {
	var root yaml.Node
	if yaml.Unmarshal([]byte(withPlainIndents(string(text))), &root) == nil && holdsSecret(&root) {
		return permission.Secret
	}
	return permission.Protected
}

func holdsSecret(node *yaml.Node) bool {
	return hideInURL(node.Value) != node.Value || slices.ContainsFunc(node.Content, holdsSecret)
}
