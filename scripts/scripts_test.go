package scripts

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	linuxScript   = "hpcpack-node.sh"
	windowsScript = "hpcpack-node.ps1"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestWriteCreatesTheDirectoryAndScripts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "node scripts")
	paths := must(Write(dir))
	for name, mode := range map[string]os.FileMode{linuxScript: 0o755, windowsScript: 0o644} {
		path := filepath.Join(dir, name)
		if !slices.Contains(paths, path) {
			t.Errorf("paths %q lack %s", paths, name)
		}
		if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(name))) {
			t.Errorf("%s differs from its source", name)
		}
		if got := must(os.Stat(path)).Mode(); got != mode && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v, want %v", name, got, mode)
		}
	}
}

func TestWriteLeavesIdenticalFilesAlone(t *testing.T) {
	dir := t.TempDir()
	first := must(Write(dir))
	old := time.Unix(1e9, 0)
	check(os.Chtimes(first[0], old, old))
	if again := must(Write(dir)); !slices.Equal(again, first) {
		t.Errorf("second call returned %q, want %q", again, first)
	}
	if got := must(os.Stat(first[0])).ModTime(); !got.Equal(old) {
		t.Errorf("%s was rewritten at %v", first[0], got)
	}
}

func TestWriteRefusesAnEditedFileBeforeWritingAny(t *testing.T) {
	for _, name := range []string{linuxScript, windowsScript} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		check(os.WriteFile(path, []byte("mine"), 0o600))
		if _, err := Write(dir); err == nil || !strings.Contains(err.Error(), path+" differs") {
			t.Errorf("error %v does not say that %s differs", err, path)
		}
		if len(must(os.ReadDir(dir))) != 1 || string(must(os.ReadFile(path))) != "mine" {
			t.Errorf("the directory with an edited %s was changed", name)
		}
	}
}

func TestWriteRefusesWhatIsNoDirectory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{"", file} {
		if paths, err := Write(dir); err == nil {
			t.Errorf("Write(%q) wrote %q", dir, paths)
		}
	}
}
