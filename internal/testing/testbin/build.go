// Package testbin builds the hpcpool program, and runs it as a test's child process.
package testbin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const program = "github.com/hpcpool/hpcpool/cmd/hpcpool"

var (
	// buildDir is set by Main, which removes it.
	buildDir string
	built    = sync.OnceValues(build)
	// startDir is inside the module, wherever a test goes later.
	startDir, _ = os.Getwd()
)

// Main runs the tests and removes the program. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "hpcpool-testbin-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(buildDir) // A leftover in the temporary folder fails no test.
	os.Exit(code)
}

// Path returns the program, built once for each test process, and with the race
// detector if the test has it.
func Path(tb testing.TB) string {
	tb.Helper()
	path, err := built()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

func build() (string, error) {
	if buildDir == "" {
		return "", errors.New("testbin: call testbin.Main from TestMain")
	}
	path := filepath.Join(buildDir, "hpcpool")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if _, err := goTool("build", "-buildvcs=false", fmt.Sprint("-race=", raceEnabled), "-o", path, program); err != nil {
		return "", err
	}
	return path, touchSources()
}

// touchSources keeps go test from reusing a result once the program has changed.
// Its cache knows only a test's imports, and the files and folders that it opens.
func touchSources() error {
	const format = `{{if and .Module .Module.Main}}{{.Module.GoMod}}
{{.Dir}}{{range .EmbedFiles}}
{{$.Dir}}/{{.}}{{end}}{{end}}`
	paths, err := goTool("list", "-buildvcs=false", "-deps", "-f", format, program)
	if err != nil {
		return err
	}
	for path := range strings.Lines(paths) {
		file, err := os.Open(strings.TrimSpace(path))
		if err != nil {
			return err
		}
		file.Close()
	}
	return nil
}

func goTool(args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(context.Background(), "go", args...)
	command.Dir, command.Stderr = startDir, &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &complaints)
	}
	return string(output), nil
}
