package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/grow"
)

func loadPolicy(t *testing.T, args ...string) (grow.Config, error) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := AddPolicyFlags(flags)
	check(t, flags.Parse(args))
	settings, err := source.LoadPolicy()
	if err != nil {
		return grow.Config{}, err
	}
	return settings.Policy, nil
}

func TestPolicyIsThatOfRunWithoutItsFiles(t *testing.T) {
	inSiteDir(t)
	t.Setenv("HPCPOOL_SPARE_NODES", "3")
	want := mustLoadFile(t, basics+"idle_timeout: 7m\npools:\n- name: a\n- node_group: B\n  max_nodes: 4\n", "--max-nodes", "9").Policy

	for i := range want.Pools {
		want.Pools[i].SetupDigest = ""
	}

	check(t, os.Remove("client.pem"))
	got, err := loadPolicy(t, "--config", "site.yaml", "--max-nodes", "9", "--mesos-ca", "missing.pem")
	check(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPolicyNeedsNothingButIsChecked(t *testing.T) {
	inSiteDir(t)
	policy, err := loadPolicy(t)
	check(t, err)
	if len(policy.Pools) != 1 || policy.Pools[0].IdleTimeout != 3*time.Minute {
		t.Errorf("the default policy is %+v", policy)
	}
	_, err = loadPolicy(t, "--min-nodes", "5", "--max-nodes", "2")
	wantErrors(t, err, "--min-nodes: 5 is more than the maximum of 2")
}

func TestPolicyHelpListsOnlySizingFlags(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddPolicyFlags(flags)
	if help := flags.FlagUsages(); strings.Count(help, "\n") != len(sizingSettings) {
		t.Errorf("want the flags %q, got:\n%s", sizingSettings, help)
	}
}
