package review

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

var rotatedName = regexp.MustCompile(`^heartbeat(-\d{4}-\d\d-\d\dT[-.\d]+)?\.jsonl(\.gz)?$`)

// rotatedIn lists the log's files in dir by name, but for the one being written.
func rotatedIn(dir string) ([]string, error) {
	listing, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range listing {
		if name := file.Name(); name != eventlog.FileName && rotatedName.MatchString(name) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	// While gzip is at work, both files exist.
	return slices.CompactFunc(paths, func(a, b string) bool { return unzippedName(a) == unzippedName(b) }), nil
}

func unzippedName(path string) string { return strings.TrimSuffix(path, ".gz") }

// expand turns names into files, each once. Windows shells leave wildcards to the program.
func expand(names []string) ([]string, error) {
	var paths []string
	var known []fs.FileInfo
	for _, name := range names {
		for _, path := range filesCalled(name) {
			info, err := os.Stat(path)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil, &NoLogError{path, "it does not exist"}
			case err != nil:
				return nil, err
			case info.IsDir():
				return nil, &NoLogError{path, "it is a directory: name it alone, or name files"}
			case !slices.ContainsFunc(known, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
				paths, known = append(paths, path), append(known, info)
			}
		}
	}
	return paths, nil
}

func filesCalled(name string) []string {
	if _, err := os.Stat(name); err != nil {
		if matches, _ := filepath.Glob(name); len(matches) > 0 {
			return matches
		}
	}
	return []string{name}
}

type datedFile struct {
	path string
	// start is zero if it is not known.
	start time.Time
}

// inOrder sorts files by their first lines, since a copy may have any name.
func inOrder(paths []string) []datedFile {
	files := make([]datedFile, len(paths))
	for i, path := range paths {
		files[i] = datedFile{path, startOf(path)}
	}
	slices.SortStableFunc(files, func(a, b datedFile) int { return a.start.Compare(b.start) })
	return files
}

// startOf leaves errors to the reading proper, and pipes too, which can be read only once.
func startOf(path string) (start time.Time) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return start
	}
	file, err := open(path)
	if err != nil {
		return start
	}
	defer file.Close()
	_ = new(scanner).scan(io.LimitReader(file, 16*longestLine), func(first Entry) error {
		start = first.Time.Time
		return io.EOF
	})
	return start
}
