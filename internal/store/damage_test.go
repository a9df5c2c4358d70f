package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// edited returns a file's bytes after a change made through bbolt.
func edited(t *testing.T, content []byte, edit func(tx *bolt.Tx) error) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), stateFile)
	must(t, os.WriteFile(path, content, 0o600))
	db, err := openBolt(path, false)
	must(t, err)
	must(t, errors.Join(db.Update(edit), db.Close()))
	content, err = os.ReadFile(path)
	must(t, err)
	return content
}

func flipped(content []byte, offset int, bits byte) []byte {
	content = bytes.Clone(content)
	content[offset] ^= bits
	return content
}

func wantBytes(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the file has changed (%v)", err)
	}
}

func TestRefusedFileIsNamedAndUnchanged(t *testing.T) {
	good, page := fileHolding(t, stateV1()), os.Getpagesize()
	withID := fmt.Sprintf("move it aside and start with --framework-id %q", sampleID)
	const withoutID = "move it aside and start with --framework-id (the id is in the heartbeat log)"
	ours := func(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(bucketName)) }

	for name, test := range map[string]struct {
		content []byte
		want    []string
	}{
		"empty":         {nil, []string{"it is empty", withoutID}},
		"text":          {[]byte("nodes: 3\n"), []string{"invalid database", withoutID}},
		"zeros":         {make([]byte, len(good)), []string{"invalid database", withoutID}},
		"cut short":     {good[:2*page], []string{"damaged", withoutID}},
		"first meta":    {flipped(good, 40, 1), []string{"meta page 0", withoutID}},
		"second meta":   {flipped(good, page+40, 1), []string{"meta page 1", withoutID}},
		"node's value":  {bytes.ReplaceAll(good, []byte(`"cores":64`), []byte(`"cores":65`)), []string{"checksum", withID}},
		"id in header":  {bytes.ReplaceAll(good, []byte("-0007"), []byte("-0008")), []string{"checksum", withoutID}},
		"version digit": {bytes.ReplaceAll(good, []byte(`version":2`), []byte(`version":9`)), []string{"damaged", withoutID}},
		"vanished node": {
			edited(t, good, func(tx *bolt.Tx) error { return ours(tx).Delete([]byte(recordKey(nodeKind, "ZETA"))) }),
			[]string{"4 records instead of 5", withID},
		},
		"outdated node": {
			edited(t, good, func(tx *bolt.Tx) error {
				_, old, err := encodeChanges(grow.Changes{State: grow.State{Nodes: []heartbeat.Record{{Name: "ZETA"}}}})
				return errors.Join(err, ours(tx).Put([]byte(old[0].key), old[0].value))
			}),
			[]string{"not those that were last saved", withID},
		},
		"another program's": {
			edited(t, nil, func(tx *bolt.Tx) error { _, err := tx.CreateBucket([]byte("mail")); return err }),
			[]string{"not hpcpool's", withoutID},
		},
		"newer": {
			edited(t, good, func(tx *bolt.Tx) error { return ours(tx).Put([]byte(headerKey), newerHeader(t)) }),
			[]string{fmt.Sprint("format version ", formatVersion+1), "run the newer release", withID},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, stateFile)
			must(t, os.WriteFile(path, test.content, 0o600))
			_, err := OpenFile(dir)
			wantError(t, err, append(test.want, path)...)
			wantBytes(t, path, test.content)

			must(t, os.Rename(path, path+".aside"))
			wantState(t, openFile(t, dir), grow.State{})
		})
	}
}

// linksToItself reports a page whose number appears where a branch has its links.
// bbolt follows such a link without end, and that one kind of damage is accepted.
func linksToItself(content []byte, offset, pageSize int) bool {
	const branchFlag = 1
	id := offset / pageSize
	return content[id*pageSize+8] == branchFlag && offset%pageSize >= 16 && offset%16 >= 8 &&
		binary.NativeEndian.Uint64(content[offset&^7:]) == uint64(id)
}

// The start of a page holds its links, counts and lengths, which bbolt trusts.
// The free pages hold older records of the same nodes.
func TestFlippedBitIsRefusedOrHarmless(t *testing.T) {
	const pageStart = 64
	older, want, page := fleet(0, 20), fleet(0, 20), os.Getpagesize()
	for i := range older.Nodes {
		older.Nodes[i].Cores = 16
	}
	good := fileHolding(t, older, want)
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(dir, stateFile)
	refused := 0
	for offset := range len(bytes.TrimRight(good, "\x00")) {
		if offset%page >= pageStart && random.IntN(200) > 0 {
			continue
		}
		bit := byte(1) << random.IntN(8)
		content := flipped(good, offset, bit)
		if linksToItself(content, offset, page) {
			continue
		}
		must(t, os.WriteFile(path, content, 0o600))
		s, err := OpenFile(dir)
		if err != nil {
			refused++
			wantError(t, err, path, "move it aside")
			wantBytes(t, path, content)
			continue
		}
		// Each save is synced, so only some of the files go through one.
		if random.IntN(10) == 0 {
			save(t, s, fleet(0, 10))
		}
		got, err := s.Load(t.Context())
		if err := errors.Join(err, s.Close()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("bit %#x of byte %d was let through, and gave %d nodes (%v)", bit, offset, len(got.Nodes), err)
		}
	}
	if refused < 100 {
		t.Errorf("only %d flips were refused, so they miss the pages in use", refused)
	}
}

func TestFileHarmedWhileInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be moved or cut")
	}
	dir := t.TempDir()
	s, path := openFile(t, dir), filepath.Join(dir, stateFile)

	must(t, os.Rename(path, path+".aside"))
	wantError(t, s.Save(t.Context(), grow.Changes{State: stateV1()}), path, "move it back")
	if _, err := OpenFile(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v, want ErrInUse", err)
	}
	must(t, os.Rename(path+".aside", path))
	save(t, s, stateV1())

	must(t, os.Truncate(path, int64(2*os.Getpagesize())))
	wantError(t, s.Save(t.Context(), grow.Changes{State: stateV1()}), path, "cannot be read")
	_, err := s.Load(t.Context())
	wantError(t, err, path, "cannot be read")
}

func TestFileEmptiedWhileInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be cut")
	}
	dir := t.TempDir()
	s, path := openFile(t, dir), filepath.Join(dir, stateFile)
	must(t, os.Truncate(path, 0))
	for range 2 {
		wantError(t, s.Save(t.Context(), grow.Changes{State: stateV1()}), path, "cannot be read")
	}
}
