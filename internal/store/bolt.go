package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hpcpool/hpcpool/grow"
)

const bucketName = "hpcpool"

var errBadPage = errors.New("a page cannot be read")

// damageError is a fault of a file's content, and not of the access to it.
type damageError struct{ error }

// readFile checks all that it reads, and cannot write. Even with an error, the
// state has the framework id if that could be read.
func readFile(path string) (state grow.State, err error) {
	if info, err := os.Stat(path); err != nil {
		return state, err
	} else if !info.Mode().IsRegular() || info.Size() == 0 {
		return state, damageError{errors.New("it is empty, or not a regular file")}
	}
	file, err := os.Open(path)
	if err != nil {
		return state, err
	}
	defer file.Close()
	err = guard(func() error {
		db, err := openBolt(path, true)
		if err != nil {
			return err
		}
		defer db.Close()
		if err := checkMetaPages(file, db.Info().PageSize); err != nil {
			return err
		}
		state, err = readBucket(db)
		return err
	})
	if _, system := errors.AsType[syscall.Errno](err); err != nil && !system && !errors.Is(err, ErrInUse) {
		err = damageError{err}
	}
	return state, err
}

// checkMetaPages wants both whole. bbolt would fall back on the other one, and so silently undo the last save.
func checkMetaPages(file io.ReaderAt, pageSize int) error {
	const pageHeaderSize, fieldsSize = 16, 56
	for page := range 2 {
		var meta [fieldsSize + 8]byte
		if _, err := file.ReadAt(meta[:], int64(page*pageSize+pageHeaderSize)); err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[:fieldsSize])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[fieldsSize:]) {
			return fmt.Errorf("the checksum of meta page %d is wrong", page)
		}
	}
	return nil
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	// A timeout of zero would wait for bbolt's own lock for ever.
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: time.Nanosecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	}
	return db, err
}

// openCurrent opens a file for writing, or returns nil: one of version 1, which kept no sum, cannot be changed record by record.
func openCurrent(path string) *bolt.DB {
	db, err := openBolt(path, false)
	if err != nil {
		return nil
	}
	var sum uint64
	_ = db.View(func(tx *bolt.Tx) error { sum = tx.Bucket([]byte(bucketName)).Sequence(); return nil })
	if sum == 0 {
		_ = db.Close()
		return nil
	}
	return db
}

// guard turns into an error the panic, or the fault in mapped memory, with
// which bbolt meets a bad page or a failing disk.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errBadPage, cause)
		}
	}()
	return use()
}

// digest is a value's share of the bucket's sequence number, which is the sum over
// all values. That shows up a bad link to a free page, whose old records are whole.
func digest(value []byte) uint64 { return uint64(crc32.Checksum(value, castagnoli)) }

func readBucket(db *bolt.DB) (state grow.State, err error) {
	err = db.View(func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(bucketName))
		if bucket == nil {
			return fmt.Errorf("it has no %q bucket", bucketName)
		}
		if state, err = decodeHeader(bucket.Get([]byte(headerKey))); err != nil {
			return err
		}
		var sum uint64
		err := bucket.ForEach(func(key, value []byte) error {
			sum += digest(value)
			if string(key) == headerKey || string(key) == countKey {
				return nil
			}
			return decodeRecord(&state, string(key), value)
		})
		if err != nil {
			return err
		}
		if err := checkCount(state, bucket.Get([]byte(countKey))); err != nil {
			return err
		}
		// Version 1 kept no sum.
		if bucket.Sequence() != 0 && bucket.Sequence() != sum {
			return errors.New("its records are not those that were last saved")
		}
		return nil
	})
	return state, err
}

func writeBucket(tx *bolt.Tx, changes grow.Changes) error {
	header, entries, err := encodeChanges(changes)
	if err != nil {
		return err
	}
	bucket := tx.Bucket([]byte(bucketName))
	oldHeader, oldCount := bucket.Get([]byte(headerKey)), bucket.Get([]byte(countKey))
	var count storedCount
	if oldCount != nil {
		if count, err = decode[storedCount](oldCount); err != nil {
			return fmt.Errorf("the count of records: %w", err)
		}
	}
	sum := bucket.Sequence() - digest(oldHeader) - digest(oldCount)
	for _, e := range entries {
		key := []byte(e.key)
		if old := bucket.Get(key); old != nil {
			count.Records--
			sum -= digest(old)
		}
		if e.value == nil {
			err = bucket.Delete(key)
		} else {
			count.Records++
			sum += digest(e.value)
			err = bucket.Put(key, e.value)
		}
		if err != nil {
			return err
		}
	}
	counted := encodeCount(count.Records)
	return errors.Join(bucket.Put([]byte(countKey), counted), bucket.Put([]byte(headerKey), header),
		bucket.SetSequence(sum+digest(counted)+digest(header)))
}
