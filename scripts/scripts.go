// Package scripts holds the programs that run as the Mesos task on a borrowed
// machine. Each is one self-contained file; docs/node-scripts.md describes them.
package scripts

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed *-node.*
var embedded embed.FS

// Write creates dir, writes every node script into it and returns their paths.
//
// A file that is already identical is left alone. If any file differs, an
// operator may have edited it, so Write names it in an error and writes nothing.
func Write(dir string) (paths []string, err error) {
	if dir == "" {
		return nil, errors.New("no directory for the node scripts: name one")
	}
	entries, err := embedded.ReadDir(".")
	if err != nil {
		return nil, err
	}

	var missing []script
	var refusals []error
	for _, entry := range entries {
		content, err := embedded.ReadFile(entry.Name())
		if err != nil {
			return nil, err
		}
		s := script{path: filepath.Join(dir, entry.Name()), content: content}
		paths = append(paths, s.path)
		if present, err := s.present(); err != nil {
			refusals = append(refusals, err)
		} else if !present {
			missing = append(missing, s)
		}
	}
	if len(refusals) > 0 {
		return nil, errors.Join(refusals...)
	}

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("create the directory for the node scripts: %w", err)
	}
	for _, s := range missing {
		if err := s.create(); err != nil {
			return nil, fmt.Errorf("write a node script: %w", err)
		}
	}
	return paths, nil
}

type script struct {
	path    string
	content []byte
}

// present reports whether the script is already in place. Anything else at its
// path is an error.
func (s script) present() (bool, error) {
	found, err := os.ReadFile(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("check for an existing node script: %w", err)
	case !bytes.Equal(found, s.content):
		return false, fmt.Errorf("%s differs from the built-in script and may have been edited, "+
			"so nothing was written: move it away or choose another directory", s.path)
	}
	return true, nil
}

func (s script) create() error {
	mode := fs.FileMode(0o644)
	if filepath.Ext(s.path) == ".sh" {
		mode = 0o755
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(s.content)
	// Chmod undoes the umask: whoever serves the scripts must be able to read them.
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		// Half a script would pass for an edited one next time.
		return errors.Join(err, os.Remove(s.path))
	}
	return nil
}
