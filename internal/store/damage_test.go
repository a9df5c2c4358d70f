package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/hpcpool/hpcpool/grow"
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
		t.Fatalf("the refused file has changed (%v)", err)
	}
}

func TestRefusedFileIsNamedAndUnchanged(t *testing.T) {
	good, page := fileHolding(t, stateV1()), os.Getpagesize()
	withID := fmt.Sprintf("move it aside and start with --framework-id %q", sampleID)
	const withoutID = "move it aside and start with --framework-id (the id is in the heartbeat log)"
	ours := func(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(bucketName)) }
	twoIDs := fileHolding(t, grow.State{FrameworkID: "first"}, grow.State{FrameworkID: "second"})

	for name, test := range map[string]struct {
		content []byte
		want    []string
	}{
		"empty":         {nil, []string{"it is empty", withoutID}},
		"text":          {[]byte("nodes: 3\n"), []string{"bbolt", withoutID}},
		"zeros":         {make([]byte, len(good)), []string{"bbolt", withoutID}},
		"cut short":     {good[:3*page], []string{"cut short"}},
		"first meta":    {flipped(good, 40, 1), []string{withID}},
		"second meta":   {flipped(good, page+40, 1), []string{withID}},
		"two ids":       {flipped(twoIDs, 40, 1), []string{withoutID}},
		"node's value":  {bytes.ReplaceAll(good, []byte(`"cores":64`), []byte(`"cores":65`)), []string{"checksum", withID}},
		"id in header":  {bytes.ReplaceAll(good, []byte("-0007"), []byte("-0008")), []string{"checksum", withoutID}},
		"version digit": {bytes.ReplaceAll(good, []byte(`version":2`), []byte(`version":9`)), []string{"damaged", withoutID}},
		"vanished node": {
			edited(t, good, func(tx *bolt.Tx) error { return ours(tx).Delete([]byte(recordKey(nodeKind, "ZETA"))) }),
			[]string{"4 records instead of 5", withID},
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

// The start of a page holds its links, counts and lengths, which bbolt trusts.
func TestFlippedBitIsRefusedOrHarmless(t *testing.T) {
	want, page := fleet(0, 20), os.Getpagesize()
	good := fileHolding(t, fleet(0, 10), want)
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(dir, stateFile)
	refused := 0
	for offset := range len(bytes.TrimRight(good, "\x00")) {
		if offset%page >= pageHeaderSize+3*elementSize && random.IntN(200) > 0 {
			continue
		}
		bit := byte(1) << random.IntN(8)
		content := flipped(good, offset, bit)
		must(t, os.WriteFile(path, content, 0o600))
		s, err := OpenFile(dir)
		if err != nil {
			refused++
			wantError(t, err, path, "move it aside")
			wantBytes(t, path, content)
			continue
		}
		s.(*fileStore).db.NoSync = true
		saveErr := s.Save(t.Context(), grow.Changes{State: fleet(0, 10)})
		got, loadErr := s.Load(t.Context())
		if err := errors.Join(saveErr, loadErr, s.Close()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("bit %#x of byte %d was let through, and gave %d nodes (%v)", bit, offset, len(got.Nodes), err)
		}
	}
	if refused < 100 {
		t.Errorf("only %d flips were refused, so they miss the pages in use", refused)
	}
}

// The check of pages is stricter than bbolt's own, and must pass all that bbolt writes.
func TestSoundFileIsNeverRefused(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	s := openFile(t, dir)
	s.(*fileStore).db.NoSync = true
	for range 150 {
		changes := forgetting(fleet(random.IntN(2)*random.IntN(1000), random.IntN(2000)))
		changes.State = fleet(random.IntN(1000), random.IntN(1<<random.IntN(11)))
		changes.Pools = []grow.PoolRecord{{LastFailure: strings.Repeat("é", random.IntN(longestCause))}}
		must(t, s.Save(t.Context(), changes))
		content, err := os.ReadFile(filepath.Join(dir, stateFile))
		must(t, err)
		must(t, checkPages(content))
	}
}

func TestLoopOfPagesIsRefused(t *testing.T) {
	content, size := fileHolding(t, fleet(0, 200)), os.Getpagesize()
	for id := range len(content) / size {
		if page := content[id*size:]; native.Uint16(page[8:]) == branchPage {
			native.PutUint64(page[pageHeaderSize+8:], uint64(id))
		}
	}
	wantError(t, checkPages(content), "a link to page")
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
