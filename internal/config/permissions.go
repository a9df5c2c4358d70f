package config

import (
	"errors"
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

// Guard refuses a file that the controller comes back to while it runs, if others have
// more access than the level allows. It is checked again from time to time.
func (s *Site) Guard(name, path string, level permission.Level) {
	s.filesInUse = append(s.filesInUse, fileInUse{name, func() error {
		// Whoever opens the file says if it is missing.
		if err := permission.Check(path, level); permission.IsRefusal(err) {
			return err
		}
		return nil
	}})
}

func (s *Site) checkFilesInUse() {
	heads := s.filesInUse
	s.filesInUse = nil
	if dir := s.StateDir; !s.Policy.DryRun {
		s.filesInUse = []fileInUse{{"state-dir", func() error { return permission.CheckFolder(dir) }}}
	}
	for i, path := range s.TokenFiles() {
		s.Guard([]string{"token-file", "read-token-file"}[i], path, permission.Secret)
	}
	s.filesInUse = append(s.filesInUse, heads...)
	for _, file := range s.filesInUse {
		if err := file.check(); err != nil {
			s.Fail(file.setting, "%v", err)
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
