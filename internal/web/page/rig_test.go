package page_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/lab"
)

const site = `
script_path: 'C:\hpcpool\hpcpack-node.ps1'
setup_path: '\\head01\REMINST\setup.exe'
headnode: head01
client_cert: client.pem
state_dir: state
listen: 127.0.0.1:0
poll_interval: 100ms
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startLab(t *testing.T, options lab.Options) *lab.Lab {
	t.Helper()
	options.AllocationInterval = 100 * time.Millisecond
	cluster, err := lab.Start(options)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// startDaemon runs the real controller against the lab, until stop or the end of the test.
func startDaemon(t *testing.T, cluster *lab.Lab, moreSettings string) (pageURL string, stop func()) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "site.yaml")
	must(t, os.WriteFile(path, []byte(site+moreSettings), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "client.pem"), cluster.CertificatePEM, 0o600))
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	source := config.AddFlags(flags)
	must(t, flags.Parse([]string{
		"--config", path, "--mesos", cluster.MesosURL, "--head-url", cluster.HeadURL, "--ssl-thumbprint", cluster.Thumbprint,
	}))
	settings, err := source.Load(nil)
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	serving, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		if err := daemon.Run(ctx, daemon.Options{Settings: settings, Serving: func(url string) { serving <- url }}); err != nil {
			t.Errorf("the controller failed: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	select {
	case pageURL = <-serving:
	case <-ended:
		t.FailNow()
	}
	return pageURL, stop
}
