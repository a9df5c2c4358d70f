// Package testneed finds the real software that a test depends on.
package testneed

import (
	"os"
	"os/exec"
	"testing"
)

// strictVariable turns a skip into a failure, so that CI cannot pass by
// forgetting to install something.
const strictVariable = "HPCPOOL_TEST_STRICT"

// Program returns the first of the candidates, each a name on PATH or a full
// path, that can be run. With none, it ends the test as [Missing] does.
func Program(tb testing.TB, install string, candidates ...string) string {
	tb.Helper()
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(tb, candidates[0], install)
	return ""
}

// Missing skips the test and says how to get what it lacks. In CI it fails the test.
func Missing(tb testing.TB, what, install string) {
	tb.Helper()
	if os.Getenv(strictVariable) != "" {
		tb.Fatalf("%s is missing and %s is set: %s", what, strictVariable, install)
	}
	tb.Skipf("needs %s: %s", what, install)
}
