package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

const (
	stateFile = "state.db"
	// lockFile guards the directory even while there is no state file.
	lockFile = "state.lock"
	// draftSuffix marks a state file that is still being written.
	draftSuffix = ".new"
)

// fileStore avoids writing to the file that it found, where bbolt would trust
// pages that no checksum covers. The first save replaces it with a fresh copy
// in the current format. So a start needs no room on the disk.
type fileStore struct {
	path string
	lock *flock.Flock

	mu sync.Mutex
	// opened tells whether path still leads to the same file.
	opened fs.FileInfo
	// found is the state until the first save, and db holds it from then on.
	found grow.State
	db    *bolt.DB
	// unusable is set by Close, and once bbolt has panicked, when it may still hold its locks.
	unusable error
}

// OpenFile opens state.db in dir, and creates both if need be. A file that it
// refuses is left unchanged.
func OpenFile(dir string) (Store, error) {
	if err := permission.MkdirAll(dir); err != nil {
		return nil, unusableDirectory(err)
	}
	// Another account may have made it first.
	if err := permission.CheckFolder(dir); err != nil {
		return nil, err
	}
	s := &fileStore{path: filepath.Join(dir, stateFile), lock: flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDWR|os.O_CREATE))}
	err := s.open()
	if err == nil {
		return s, nil
	}
	_ = s.Close()
	if damage, ok := errors.AsType[damageError](err); ok {
		return nil, refusal("the state file "+s.path, damage.error, "move it aside", s.found.LenderID)
	}
	if errors.Is(err, ErrInUse) {
		return nil, fmt.Errorf("the state directory %s is %w: stop that one, or give this one its own --state-dir", dir, ErrInUse)
	}
	return nil, unusableDirectory(err)
}

func unusableDirectory(err error) error {
	return fmt.Errorf("cannot keep the state: %w: --state-dir must be a directory that this user can write to, on a disk with room", err)
}

func (s *fileStore) open() (err error) {
	if locked, err := s.lock.TryLock(); err != nil {
		return fmt.Errorf("locking %s: %w", s.lock, err)
	} else if !locked {
		return ErrInUse
	}
	// Not Stat: a link to a disk that is not mounted is no reason to start afresh.
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		return s.replace(s.path, grow.Changes{})
	}
	if s.opened, err = os.Stat(s.path); err != nil {
		return err
	}
	s.found, err = readFile(s.path)
	return err
}

// replace writes found and changes to a new file, which becomes target only once
// it is whole. So a crash leaves a good state file or none, never an empty one.
func (s *fileStore) replace(target string, changes grow.Changes) error {
	draft := target + draftSuffix
	_ = os.Remove(draft) // A crash may have left one. If it stays, CreateBucket fails.
	defer os.Remove(draft)
	db, err := openBolt(draft, false)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		if _, err := tx.CreateBucket([]byte(bucketName)); err != nil {
			return err
		}
		return errors.Join(writeBucket(tx, grow.Changes{State: s.found}), writeBucket(tx, changes))
	})
	// Windows cannot rename an open file.
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	err = replaceDurably(draft, target)
	// The name may have moved even with an error.
	if now, statErr := os.Stat(target); statErr == nil {
		s.opened = now
	}
	if err != nil {
		return err
	}
	if s.db, err = openBolt(target, false); err == nil {
		s.found = grow.State{}
	}
	return err
}

func (s *fileStore) Load(ctx context.Context) (state grow.State, err error) {
	err = s.use(ctx, func() error {
		if s.db == nil {
			state = s.found
			state.Pools, state.Nodes, state.Hosts = slices.Clone(state.Pools), slices.Clone(state.Nodes), slices.Clone(state.Hosts)
			state.Leases, state.Reclaims = slices.Clone(state.Leases), slices.Clone(state.Reclaims)
			return nil
		}
		state, err = readBucket(s.db)
		return err
	})
	if err != nil {
		return grow.State{}, fmt.Errorf("reading the state file %s: %w", s.path, err)
	}
	sortRecords(state)
	return state, nil
}

func (s *fileStore) Save(ctx context.Context, changes grow.Changes) error {
	if err := s.use(ctx, func() error { return s.save(changes) }); err != nil {
		return fmt.Errorf("saving the state in %s: %w", s.path, err)
	}
	return nil
}

func (s *fileStore) save(changes grow.Changes) error {
	// Writes to a file without a name would succeed, and be lost at the next start.
	if now, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.opened) {
		return errors.New("the file was moved, deleted or replaced while in use: move it back, or restart with --framework-id (the id is in the heartbeat log); on Kubernetes, leave that flag out")
	}
	if s.db == nil {
		// A link to another disk stays a link.
		target, err := filepath.EvalSymlinks(s.path)
		if err != nil {
			return err
		}
		found := s.opened
		// A rename that may not be on the disk must be made again.
		if err = s.replace(target, changes); err == nil || !os.SameFile(found, s.opened) {
			return err
		}
		// A disk with no room for a copy may leave room inside the file.
		if s.db = openCurrent(target); s.db == nil {
			return err
		}
	}
	return s.db.Update(func(tx *bolt.Tx) error { return writeBucket(tx, changes) })
}

func (s *fileStore) use(ctx context.Context, work func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(ctx.Err(), s.unusable); err != nil {
		return err
	}
	err := guard(work)
	if errors.Is(err, errBadPage) {
		s.unusable = fmt.Errorf("%w: check the disk, and restart hpcpool", err)
		return s.unusable
	}
	return err
}

func (s *fileStore) Deposed() <-chan struct{} { return nil }

func (s *fileStore) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil && s.unusable == nil {
		err = s.db.Close()
	}
	s.unusable = errClosed
	return errors.Join(err, s.lock.Close())
}
