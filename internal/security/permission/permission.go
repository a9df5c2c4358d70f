// Package permission has the one rule for files that hold a secret or choose what runs.
//
// As with ssh, only this account and the system's administrators may be able to
// change such a file or the folders above it, or to read it if it is a secret.
package permission

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ServiceAccount is the account that the controller runs as when it is a
// service. It counts as this one, so that an administrator can check its files.
var ServiceAccount = "hpcpool"

// Level says what others must be unable to do.
type Level int

const (
	// above is for a folder on the way: others may add to it, but not replace what is there.
	above Level = iota
	// Protected files and folders cannot be changed by others.
	Protected
	// Secret files cannot be read by them either.
	Secret
)

// Check returns an [*Error] if path breaks the rule, and otherwise any error of looking it up.
func Check(path string, level Level) error {
	trusted, err := trustedAccounts()
	if err != nil {
		return err
	}
	return trusted.check(path, level)
}

// CheckAsOwner is [Check] for a file of the controller's, in a command that an
// administrator may run: whoever owns it is taken to be the controller.
func CheckAsOwner(path string, level Level) error {
	trusted, err := trustedAccounts()
	if err != nil {
		return err
	}
	return trusted.withOwnerOf(path).check(path, level)
}

// CheckFolder checks that a folder and all that it directly holds are [Protected].
// What is missing or closed to this account passes: whoever opens it finds that out.
func CheckFolder(dir string) error {
	trusted, err := trustedAccounts()
	if err != nil {
		return err
	}
	faults, _ := trusted.faults(dir, Protected)
	if isShared(dir) {
		// Its entries are other people's, and so is its mode.
		return &Error{faults: []fault{{problem: dir + " is a folder for all users: name one of its own"}}}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		more, _ := trusted.faults(filepath.Join(dir, entry.Name()), Protected)
		faults = append(faults, more...)
	}
	return refusal(faults, nil)
}

// IsRefusal tells a breach of the rule from a file that cannot be looked up.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*Error](err)
	return refused
}

func isShared(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode()&0o002 != 0
}

func (a accounts) check(path string, level Level) error { return refusal(a.faults(path, level)) }

func (a accounts) faults(path string, level Level) (faults []fault, err error) {
	info, err := os.Stat(path)
	if err == nil && (info.Mode()&fs.ModeCharDevice != 0 || isContainerVolume(path)) {
		return nil, nil
	}
	for _, step := range stepsTo(path) {
		if passed, err := os.Lstat(step); err == nil && !os.SameFile(passed, info) {
			faults = append(faults, a.judge(step, passed, above)...)
		}
	}
	if err != nil {
		return faults, err
	}
	if info.IsDir() {
		level = Protected
	}
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	return append(faults, a.judge(path, info, level)...), nil
}
