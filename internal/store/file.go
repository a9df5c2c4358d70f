package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

const (
	stateFile = "state.db"
	// lockFile guards the directory even while there is no state file.
	lockFile = "state.lock"
	// draftSuffix marks a state file that is still being created.
	draftSuffix = ".new"

	bucketName = "hpcpool"

	// noWait is for bbolt's own lock, where zero would mean for ever.
	noWait = time.Nanosecond
)

type fileStore struct {
	path string
	lock *os.File
	db   *bolt.DB
	// opened tells whether path still leads to db.
	opened fs.FileInfo
	// broken is set once bbolt has panicked. It may still hold its locks, so db is never used again.
	broken atomic.Pointer[error]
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
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, unusableDirectory(err)
	}
	s := &fileStore{path: filepath.Join(dir, stateFile), lock: lock}
	if err := s.open(); err != nil {
		_ = lock.Close()
		if errors.Is(err, ErrInUse) {
			return nil, fmt.Errorf("the state directory %s is %w: stop that one, or give this one its own --state-dir", dir, ErrInUse)
		}
		return nil, err
	}
	return s, nil
}

func unusableDirectory(err error) error {
	return fmt.Errorf("cannot keep the state: %w: --state-dir must be a directory that this user can write to, on a disk with room", err)
}

func (s *fileStore) open() (err error) {
	if err := tryLock(s.lock); err != nil {
		return fmt.Errorf("locking %s: %w", s.lock.Name(), err)
	}
	// Not Stat: a link to a disk that is not mounted is no reason to start afresh.
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := createFile(s.path); err != nil {
			return unusableDirectory(err)
		}
	}
	if s.opened, err = os.Stat(s.path); err != nil {
		return unusableDirectory(err)
	}
	if err := checkFile(s.path, s.opened); err != nil {
		return err
	}
	if s.db, err = openBolt(s.path, false); err != nil {
		return unusableDirectory(err)
	}
	return nil
}

// createFile gives the file its name only once it is whole. So a crash leaves
// no state file or a good one, and an empty one is always damage.
func createFile(path string) error {
	draft := path + draftSuffix
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	header, err := encodeHeader(grow.State{})
	if err != nil {
		return err
	}
	db, err := openBolt(draft, false)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(bucketName))
		if err != nil {
			return err
		}
		return writeBucket(bucket, storedCount{}, header, nil)
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return renameDurably(draft, path)
}

func (s *fileStore) Load(ctx context.Context) (state grow.State, err error) {
	if err := ctx.Err(); err != nil {
		return state, err
	}
	err = s.use(func() error {
		return s.db.View(func(tx *bolt.Tx) (err error) {
			state, err = readBucket(tx)
			return err
		})
	})
	if err != nil {
		return grow.State{}, fmt.Errorf("reading the state file %s: %w", s.path, err)
	}
	sortRecords(state)
	return state, nil
}

func (s *fileStore) Save(ctx context.Context, changes grow.Changes) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.use(func() error { return s.save(changes) }); err != nil {
		return fmt.Errorf("saving the state in %s: %w", s.path, err)
	}
	return nil
}

func (s *fileStore) save(changes grow.Changes) error {
	header, entries, err := encodeChanges(changes)
	if err != nil {
		return err
	}
	// Writes to a file without a name would succeed, and be lost at the next start.
	if now, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.opened) {
		return errors.New("the file was moved, deleted or replaced while in use: move it back, or restart with --framework-id (the id is in the heartbeat log)")
	}
	return s.db.Update(func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(bucketName))
		count, err := decode[storedCount](bucket.Get([]byte(countKey)))
		if err != nil {
			return fmt.Errorf("the count of records: %w", err)
		}
		return writeBucket(bucket, count, header, entries)
	})
}

func (s *fileStore) use(work func() error) error {
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	err := guard(work)
	if errors.Is(err, errBadPage) {
		err = fmt.Errorf("%w: check the disk, and restart hpcpool", err)
		s.broken.Store(&err)
	}
	return err
}

func (s *fileStore) Deposed() <-chan struct{} { return nil }

func (s *fileStore) Close() (err error) {
	if s.broken.Load() == nil {
		err = s.db.Close()
	}
	_ = s.lock.Close() // It holds no data, and may be closed already.
	return err
}

func writeBucket(bucket *bolt.Bucket, count storedCount, header []byte, entries []entry) (err error) {
	for _, e := range entries {
		key := []byte(e.key)
		if bucket.Get(key) != nil {
			count.Records--
		}
		if e.value == nil {
			err = bucket.Delete(key)
		} else {
			count.Records++
			err = bucket.Put(key, e.value)
		}
		if err != nil {
			return err
		}
	}
	counted, err := encode(count)
	if err != nil {
		return err
	}
	return errors.Join(bucket.Put([]byte(countKey), counted), bucket.Put([]byte(headerKey), header))
}

func readBucket(tx *bolt.Tx) (grow.State, error) {
	bucket := tx.Bucket([]byte(bucketName))
	if bucket == nil {
		return grow.State{}, fmt.Errorf("it has no %q bucket", bucketName)
	}
	state, err := decodeHeader(bucket.Get([]byte(headerKey)))
	if err != nil {
		return state, err
	}
	err = bucket.ForEach(func(key, value []byte) error {
		if string(key) == headerKey || string(key) == countKey {
			return nil
		}
		return decodeRecord(&state, string(key), value)
	})
	if err != nil {
		return state, err
	}
	return state, checkCount(state, bucket.Get([]byte(countKey)))
}
