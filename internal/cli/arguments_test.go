package cli

import (
	"strings"
	"testing"
)

func TestANewcomersSlipIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"run site.yaml":                 "give the file as --config site.yaml",
		"doctor SITE.YML":               "give the file as --config SITE.YML",
		"teardown site.yaml":            "give the file as --config site.yaml",
		"service install site.yaml":     "give the file as --config site.yaml",
		"run node.ps1":                  "give all five",
		"status --config site.yaml":     "site.yaml does not exist",
		"status gpu":                    `takes no arguments, but got "gpu"`,
		"reload site.yaml":              `takes no arguments, but got "site.yaml"`,
		"replay":                        "name the trace",
		"replay a.csv b.csv":            "name one trace at a time",
		"scripts":                       "name the folder",
		"log node-07":                   "give a node's name to --node or --timeline",
		"explain --state-dir none cn01": "'hpcpool log --timeline NODE' needs no controller",
		"stauts":                        "Did you mean this?\n  status\n",
	} {
		root := newRootCommand()
		root.SetArgs(strings.Fields(args))
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(errorText(err), want) {
			t.Errorf("%s gave %v, want %q", args, err, want)
		}
	}
}
