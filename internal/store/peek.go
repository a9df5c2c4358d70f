package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-zookeeper/zk"
	bolt "go.etcd.io/bbolt"

	"github.com/hpcpool/hpcpool/grow"
)

// PeekFile reads the state in dir without a lock, so it is safe beside a controller.
// A write at that moment can make it fail. A missing file is an empty state.
func PeekFile(dir string) (state grow.State, err error) {
	path := filepath.Join(dir, stateFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state, nil
	case err != nil:
		return state, err
	case !info.Mode().IsRegular() || info.Size() > largestFile:
		return state, fmt.Errorf("%s is not a state file", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return state, err
	}
	if state, err = readCopy(content); err != nil {
		return grow.State{}, fmt.Errorf("reading the state file %s: %w", path, err)
	}
	return state, nil
}

// readCopy goes through a file of its own, since bbolt locks whatever it opens.
func readCopy(content []byte) (state grow.State, err error) {
	if err := checkPages(content); err != nil {
		return state, err
	}
	scratch, err := os.MkdirTemp("", "hpcpool-")
	if err != nil {
		return state, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, stateFile)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return state, err
	}
	db, err := openBolt(path, true)
	if err != nil {
		return state, err
	}
	defer db.Close()
	err = guard(func() error {
		return db.View(func(tx *bolt.Tx) (err error) {
			state, err = readBucket(tx)
			return err
		})
	})
	return state, err
}

// PeekZooKeeper reads the state without standing for election. It leaves out the
// nodes and hosts, which only the active controller can read as a whole.
func PeekZooKeeper(ctx context.Context, url string) (grow.State, error) {
	e, err := parseEnsemble(url)
	if err != nil {
		return grow.State{}, err
	}
	s, err := startSession(e, defaultSessionTimeout)
	if err != nil {
		return grow.State{}, e.explain("connecting to", err)
	}
	defer s.close()
	// Only the end of the session interrupts a request.
	defer context.AfterFunc(ctx, s.close)()

	if e.login != "" {
		err = s.conn.AddAuth("digest", []byte(e.login))
	}
	var state grow.State
	var header []byte
	if err == nil {
		header, _, err = s.conn.Get(e.statePath(headerKey))
	}
	if err == nil {
		state, err = decodeHeader(header)
	}
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return grow.State{}, e.explain("reading the state in", err)
	}
	return state, nil
}
