package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/grow"
)

// largestPeek is room for about a million nodes. It bounds what PeekFile reads into memory.
const largestPeek = 1 << 30

// PeekFile reads the state in dir without a lock, so it is safe beside a controller.
// A write at that moment can make it fail. A missing file is an empty state.
func PeekFile(dir string) (grow.State, error) {
	path := filepath.Join(dir, stateFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return grow.State{}, nil
	case err != nil:
		return grow.State{}, err
	case !info.Mode().IsRegular() || info.Size() > largestPeek:
		return grow.State{}, fmt.Errorf("%s is not a state file", path)
	}
	state, err := readCopy(path)
	if err != nil {
		return grow.State{}, fmt.Errorf("reading the state file %s: %w", path, err)
	}
	return state, nil
}

// readCopy goes through a file of its own, since bbolt locks whatever it opens.
func readCopy(path string) (grow.State, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return grow.State{}, err
	}
	scratch, err := os.CreateTemp("", "hpcpool-")
	if err != nil {
		return grow.State{}, err
	}
	defer os.Remove(scratch.Name())
	_, err = scratch.Write(content)
	if err := errors.Join(err, scratch.Close()); err != nil {
		return grow.State{}, err
	}
	return readFile(scratch.Name())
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

	err = e.LogIn(s.conn)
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
