package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const stateMend = "give --state-dir a directory on a local disk that the controller's account can write to, and run this as that account"

// checkState takes no lock, which would turn away a controller that is just starting.
func (s site) checkState(ctx context.Context) []Finding {
	about := topic{"state-directory", s.StateDir}
	// A call on a dead network disk cannot be interrupted, only left behind.
	looked := make(chan []Finding, 1)
	go func() { looked <- s.lookAtState(about) }()
	var found []Finding
	select {
	case found = <-looked:
	case <-ctx.Done():
		found = []Finding{about.fail("%v", context.Cause(ctx)).mend(stateMend)}
	}
	if s.StateURL != "" {
		found = append(found, topic{"state-zookeeper", withoutLogin(s.StateURL)}.unchecked("whether it answers and takes the login").
			mend("start the controller, which logs the cause as standby for as long as it cannot use it"))
	}
	return found
}

func (s site) lookAtState(about topic) []Finding {
	nearest := s.StateDir
	_, err := os.Lstat(nearest)
	for ; errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); _, err = os.Lstat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	switch info, err := os.Stat(nearest); {
	case err != nil:
		return []Finding{about.fail("%v", err).mend(stateMend)}
	case !info.IsDir():
		return []Finding{about.fail("%s is not a directory", nearest).mend(stateMend)}
	}
	if err := mayWrite(nearest); err != nil {
		return []Finding{about.fail("this account cannot write to %s: %v", nearest, err).mend(stateMend)}
	}
	found := []Finding{about.ok("it will be created")}
	if nearest == s.StateDir {
		found[0] = s.lookAtStateFile(about)
	}
	const mb = 1 << 20
	logs := float64(s.LogMaxBytes) * float64(s.LogFiles+1)
	if free, err := freeBytes(nearest); err == nil && free < logs {
		found = append(found, about.warn("its disk has %.0f MB free, and the heartbeat log may take %.0f MB; on a full disk nothing is borrowed or returned", free/mb, logs/mb).
			mend("make room, or lower --log-max-size or --log-files"))
	}
	return found
}

func (s site) lookAtStateFile(about topic) Finding {
	if s.StateURL != "" {
		return about.ok("this account can write to it")
	}
	path := filepath.Join(s.StateDir, "state.db")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return about.ok("this account can write to it, and it has no saved state yet")
	}
	info, err := os.Stat(path)
	if err == nil {
		err = mayWrite(path)
	}
	switch {
	case err != nil:
		return about.fail("this account cannot use %s: %v", path, err).mend("make the controller's account the owner of that file, and run this as that account")
	case info.Size() == 0 || info.IsDir():
		return about.fail("%s is damaged: it holds no state", path).mend("move it aside, and start with --framework-id (the id is in the heartbeat log)")
	}
	return about.ok("this account can write to it, and it has saved state, which run checks when it starts")
}
