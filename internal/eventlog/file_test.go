package eventlog

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func mustOpen(t *testing.T, options Options) *Writer {
	t.Helper()
	j, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// contents has the rotated files first, oldest first.
func contents(t *testing.T, dir string) (files []string) {
	t.Helper()
	listing, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range listing {
		text, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, string(text))
	}
	return files
}

func TestRotationCanBePutOff(t *testing.T) {
	dir, mayRotate := t.TempDir(), false
	file := newFile(dir, 1, 10)
	file.mayRotate = func() bool { return mayRotate }
	defer file.Close()
	for i, want := range []int{1, 1, 2} {
		mayRotate = i == 2
		_, err := file.Write([]byte("line\n"))
		if files, _ := os.ReadDir(dir); err != nil || len(files) != want {
			t.Errorf("write %d left %d files: %v", i, len(files), err)
		}
	}
}

func TestRotationLosesNoLineOfAnyWriter(t *testing.T) {
	const writers, each, maxBytes = 4, 100, 2000
	dir := filepath.Join(t.TempDir(), "new")
	j := mustOpen(t, Options{Dir: dir, MaxBytes: maxBytes, Files: 1000})
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := 0; i < each; i += 20 {
				j.Record(numbered(writer*each+i, 20)...)
			}
		})
	}
	group.Wait()
	mustClose(t, j)

	var seen [writers]int
	for _, file := range contents(t, dir) {
		if len(file) > maxBytes || file == "" {
			t.Errorf("a file has %d bytes", len(file))
		}
		for _, line := range parseLines(t, []byte(file)) {
			writer := line.Cores / each
			if line.Cores%each != seen[writer] {
				t.Fatalf("line %d is out of order", line.Cores)
			}
			seen[writer]++
		}
	}
	if seen != [writers]int{each, each, each, each} {
		t.Errorf("the writers' lines number %v", seen)
	}
}

func TestOldFilesAreDeleted(t *testing.T) {
	dir := t.TempDir()
	j := mustOpen(t, Options{Dir: dir, MaxBytes: 1, Files: 3})
	j.Record(numbered(1, 6)...)
	mustClose(t, j)
	// Lumberjack prunes in the background, and gives no sign when it is done.
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if listing, _ := os.ReadDir(dir); len(listing) <= 4 {
			break
		}
	}
	if kept := parseLines(t, []byte(strings.Join(contents(t, dir), ""))); len(kept) != 4 || kept[0].Cores != 3 {
		t.Errorf("kept %+v", kept)
	}
}

func TestOpenStartsOnAFreshLine(t *testing.T) {
	line := string(LineOf(numbered(1, 1)[0]).AppendJSON(nil))
	for before, want := range map[string]string{
		"":                    line,
		"{}\n":                "{}\n" + line,
		`{"v":1,"ti`:          `{"v":1,"ti` + "\n" + line,
		"\xff\xfe{\x00\n\x00": "\xff\xfe{\x00\n\x00|" + line,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, FileName), []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		j := mustOpen(t, Options{Dir: dir})
		j.Record(numbered(1, 1)...)
		mustClose(t, j)
		if got := strings.Join(contents(t, dir), "|"); got != want {
			t.Errorf("after %q the files hold %q", before, got)
		}
	}
}

func TestAFileThatIsDeletedOrEmptiedIsBegunAgain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete an open file")
	}
	for _, spoil := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 0) }} {
		dir := t.TempDir()
		file := newFile(dir, 6, 2)
		if err := file.prepare(); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{"one\n", "two\n"} {
			if err := spoil(filepath.Join(dir, FileName)); err != nil {
				t.Fatal(err)
			}
			if _, err := file.Write([]byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		file.Close()
		if got := strings.Join(contents(t, dir), "|"); got != "two\n" {
			t.Errorf("the files hold %q", got)
		}
	}
}

func TestAFileThatCannotBeRenamedGrows(t *testing.T) {
	dir := t.TempDir()
	file := newFile(dir, 4, 2)
	if err := file.prepare(); err != nil {
		t.Fatal(err)
	}
	// The name has no room for a time, so the rename fails as it does on Windows for a file in use.
	file.files.Filename = filepath.Join(dir, strings.Repeat("x", 250))
	complaints := 0
	file.stuck = func(error) { complaints++ }
	for _, text := range []string{"one\n", "two\n", "six\n"} {
		if _, err := file.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	file.Close()
	if got := strings.Join(contents(t, dir), ""); got != "one\ntwo\nsix\n" || complaints != 1 {
		t.Errorf("the file holds %q, after %d complaints", got, complaints)
	}
}

func TestALogThatCannotBeOpenedIsAnErrorButNoRefusal(t *testing.T) {
	dir := t.TempDir()
	blocker := filepath.Join(dir, FileName)
	if err := os.Mkdir(blocker, 0o700); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		j := mustOpen(t, Options{Dir: dir})
		j.Record(numbered(1, 1)...)
		synctest.Wait()
		if err := j.Err(); err == nil || !strings.Contains(err.Error(), blocker) {
			t.Errorf("the error is %v", err)
		}
		if err := j.Close(); err == nil {
			t.Error("the loss of a line is not reported")
		}
	})
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"use auto, text or json": {ConsoleFormat: "xml"},
		"negative":               {Files: -1},
	} {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}
