package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
)

func TestFileIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "new", "state")
	openFile(t, dir)
	for path, want := range map[string]fs.FileMode{dir: 0o700, filepath.Join(dir, stateFile): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", path, got, want)
		}
	}
}

func TestDirectoryHasOneUser(t *testing.T) {
	dir := t.TempDir()
	first := openFile(t, dir)
	if first.Deposed() != nil {
		t.Error("a file store has a Deposed channel")
	}
	_, err := OpenFile(dir)
	if !errors.Is(err, ErrInUse) {
		t.Fatalf("got %v, want ErrInUse", err)
	}
	wantError(t, err, dir, "--state-dir")

	save(t, first, stateV1())
	must(t, first.Close())
	wantState(t, openFile(t, dir), stateV1())
}

func TestCrashDuringCreationLeavesNoObstacle(t *testing.T) {
	whole := fileHolding(t, grow.State{})
	for _, written := range []int{0, 100, len(whole) / 2, len(whole)} {
		dir := t.TempDir()
		draft := filepath.Join(dir, stateFile+draftSuffix)
		must(t, os.WriteFile(draft, whole[:written], 0o600))
		wantState(t, openFile(t, dir), grow.State{})
		if _, err := os.Stat(draft); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a draft of %d bytes is still there: %v", written, err)
		}
	}
}

func TestFirstSaveReplacesTheFileBehindALink(t *testing.T) {
	dir, target, content := t.TempDir(), filepath.Join(t.TempDir(), "elsewhere.db"), fileHolding(t, fleet(0, 2))
	if err := os.Symlink(target, filepath.Join(dir, stateFile)); err != nil {
		t.Skip(err)
	}
	_, err := OpenFile(dir)
	wantError(t, err, "cannot keep the state")

	must(t, os.WriteFile(target, content, 0o600))
	must(t, os.Link(target, target+".found"))
	s := openFile(t, dir)
	save(t, s, fleet(2, 1))
	save(t, s, fleet(3, 1))
	must(t, s.Close())
	wantBytes(t, target+".found", content)
	must(t, os.Rename(target, filepath.Join(dir, stateFile)))
	wantState(t, openFile(t, dir), fleet(0, 4))
}

func TestStateDirectoryThatIsAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	must(t, os.WriteFile(path, nil, 0o600))
	_, err := OpenFile(path)
	wantError(t, err, path, "--state-dir must be a directory")
}

// fileHolding returns the bytes of a state file after each of the states was saved.
func fileHolding(tb testing.TB, states ...grow.State) []byte {
	tb.Helper()
	dir := tb.TempDir()
	s := openFile(tb, dir)
	for _, state := range states {
		save(tb, s, state)
	}
	must(tb, s.Close())
	content, err := os.ReadFile(filepath.Join(dir, stateFile))
	must(tb, err)
	return content
}
