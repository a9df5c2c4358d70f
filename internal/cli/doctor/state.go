package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/store"
)

const stateMend = "give --state-dir a directory on a local disk that the controller's account can write to, and run this as that account"

// checkState takes no lock, which would turn away a controller that is just starting.
func (s site) checkState(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("state-directory", s.StateDir)
	found, err := onDisk(ctx, func() ([]diagnosis.Finding, error) { return s.lookAtState(about) })
	if err != nil {
		found = []diagnosis.Finding{about.Fail("%v", err).WithMend(stateMend)}
	}
	if s.StateURL != "" {
		found = append(found, diagnosis.About("state-zookeeper", diagnosis.WithoutLogin(s.StateURL)).Unchecked("whether it answers and takes the login").
			WithMend("start the controller, which logs the cause as standby for as long as it cannot use it"))
	}
	return found
}

// onDisk leaves the call behind when ctx ends, since one on a dead network disk cannot be interrupted.
func onDisk[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// lookAtState returns an error if the directory is of no use at all.
func (s site) lookAtState(about diagnosis.Topic) ([]diagnosis.Finding, error) {
	nearest := s.StateDir
	_, err := os.Lstat(nearest)
	for ; errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); _, err = os.Lstat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	switch info, err := os.Stat(nearest); {
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a directory", nearest)
	}
	if err := mayWrite(nearest); err != nil {
		return nil, fmt.Errorf("this account cannot write to %s: %w", nearest, err)
	}
	found := []diagnosis.Finding{about.OK("it will be created")}
	if nearest == s.StateDir {
		found[0] = s.lookAtStateFile(about)
	}
	const mb = 1 << 20
	logs := float64(s.LogMaxBytes) * float64(s.LogFiles+1)
	if free, err := freeBytes(nearest); err == nil && free < logs {
		found = append(found, about.Warn("its disk has %.0f MB free, and the heartbeat log may take %.0f MB; on a full disk nothing is borrowed or returned", free/mb, logs/mb).
			WithMend("make room, or lower --log-max-size or --log-files"))
	}
	return found, nil
}

func (s site) lookAtStateFile(about diagnosis.Topic) diagnosis.Finding {
	if s.StateURL != "" {
		return about.OK("this account can write to it")
	}
	path := filepath.Join(s.StateDir, "state.db")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return about.OK("this account can write to it, and it has no saved state yet")
	}
	info, err := os.Stat(path)
	if err == nil {
		err = mayWrite(path)
	}
	switch {
	case err != nil:
		return about.Fail("this account cannot use %s: %v", path, err).WithMend("make the controller's account the owner of that file, and run this as that account")
	case info.Size() == 0 || info.IsDir():
		return about.Fail("%s is damaged: it holds no state", path).WithMend("move it aside, and start with --framework-id (the id is in the heartbeat log); on Kubernetes, leave that flag out")
	}
	return about.OK("this account can write to it, and it has saved state, which run checks when it starts")
}

// PeekState reads what run would start from: a state file moves to ZooKeeper if that has none.
func (s site) PeekState(ctx context.Context) (grow.State, error) {
	local, err := onDisk(ctx, func() (grow.State, error) { return store.PeekFile(s.StateDir) })
	if err != nil || s.StateURL == "" {
		return local, err
	}
	shared, err := store.PeekZooKeeper(ctx, s.StateURL)
	if err == nil && shared.LenderID == "" {
		return local, nil
	}
	return shared, err
}
