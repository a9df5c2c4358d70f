// Package e2e tests the built hpcpool program as an operator uses it.
package e2e

import (
	"flag"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestMain(m *testing.M) {
	// These tests wait far more than they compute, so one for each core is too
	// few. A -parallel on the command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	testbin.Main(m)
}
