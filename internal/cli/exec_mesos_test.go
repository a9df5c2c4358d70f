package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/framework"
)

func TestExecExposesNoSecretWithoutConsent(t *testing.T) {
	t.Setenv("HPCPOOL_MESOS_SECRET", "hunter2")
	check := func(line string) error {
		var f execFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.define(flags)
		if err := flags.Parse(strings.Fields("--mesos-principal p " + line)); err != nil {
			t.Fatal(err)
		}
		job, err := f.job(flags.Args())
		if err == nil {
			_, err = framework.New(job.Mesos)
		}
		return err
	}
	for line, use := range map[string]string{
		"--mesos m1 true": "mesos",
		"--mesos https://m1 --agent-scheme http --agent-principal p true": "mesos",
		"--mesos zk://u:hunter2@z1/mesos --allow-insecure mesos true":     "zookeeper",
		"--mesos localhost --env API_KEY=hunter2 true":                    "task-secrets",
		"--mesos localhost join --password hunter2":                       "task-secrets",
	} {
		if err := check(line); err == nil || !strings.Contains(err.Error(), "--allow-insecure "+use) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", line, err)
		}
		if err := check("--allow-insecure " + use + " " + line); err != nil {
			t.Errorf("%s with consent gives %v", line, err)
		}
	}
}
