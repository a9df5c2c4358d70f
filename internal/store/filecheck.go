package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// largestFile is room for about a million nodes. It bounds what checkFile reads into memory.
const largestFile = 1 << 30

var errBadPage = errors.New("a page cannot be read")

// checkFile reads the whole file, without the right to write, and refuses it
// unless all of it is sound.
func checkFile(path string, info fs.FileInfo) error {
	refuse := func(cause error, frameworkID string) error {
		return refusal("the state file "+path, cause, "move it aside", frameworkID)
	}
	switch {
	case !info.Mode().IsRegular():
		return refuse(errors.New("it is not a regular file"), "")
	case info.Size() > largestFile:
		return refuse(errors.New("it is larger than 1 GiB"), "")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return unusableDirectory(err)
	}
	if err := checkPages(content); err != nil {
		return refuse(err, salvageFrameworkID(content))
	}

	db, err := openBolt(path, true)
	if err != nil {
		return unusableDirectory(err)
	}
	defer db.Close()
	var frameworkID string
	err = guard(func() error {
		return db.View(func(tx *bolt.Tx) error {
			state, err := readBucket(tx)
			frameworkID = state.FrameworkID
			if err != nil {
				return err
			}
			// This finds keys out of order, and pages that are both free and in use.
			for fault := range tx.Check() {
				err = cmp.Or(err, fault)
			}
			return err
		})
	})
	if err != nil {
		return refuse(err, cmp.Or(frameworkID, salvageFrameworkID(content)))
	}
	return nil
}

func openBolt(path string, readOnly bool) (db *bolt.DB, err error) {
	err = guard(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: noWait})
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	}
	return db, err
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

// salvageFrameworkID looks for intact headers among a damaged file's bytes.
// Free pages hold older ones, so it returns "" unless they agree.
func salvageFrameworkID(content []byte) (id string) {
	opening := []byte(`{"hpcpool_state_version":`)
	for at := checksumLength; at < len(content); at++ {
		skip := bytes.Index(content[at:], opening)
		if skip < 0 {
			break
		}
		at += skip
		var text json.RawMessage
		if json.NewDecoder(bytes.NewReader(content[at:])).Decode(&text) != nil {
			continue
		}
		found, err := decode[preamble](content[at-checksumLength : at+len(text)])
		if err != nil || found.FrameworkID == "" {
			continue
		}
		if id != "" && id != found.FrameworkID {
			return ""
		}
		id = found.FrameworkID
	}
	return id
}
