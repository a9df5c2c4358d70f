// Package demo runs the real controller against the lab, for a newcomer to watch.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/daemon"
	"github.com/hpcpool/hpcpool/internal/lab"
)

// Options adjust the demo.
type Options struct {
	// Keep leaves everything running after the show, until the context ends.
	Keep    bool
	Listen  string
	Version string
}

// BadOptionError says that the controller refuses one of the Options.
type BadOptionError struct{ error }

const site = `
script_path: 'C:\hpcpool\hpcpack-node.ps1'
setup_path: '\\head01\REMINST\setup.exe'
headnode: head01
client_cert: client.pem
state_dir: state
poll_interval: 250ms
settle_time: 1s
idle_timeout: 2s
pools:
  - name: general
  - name: render
    node_group: Render
    min_gpus: 1
`

func machines() []lab.Agent {
	gpus := lab.Machines("gpu", 2, 16, lab.Attribute{Name: "node_group", Value: "Render"})
	for i := range gpus {
		gpus[i].GPUs = 2
	}
	return slices.Concat(lab.Machines("cn", 4, 8), lab.Machines("big", 1, 64), gpus,
		lab.Machines("web", 2, 8, lab.Attribute{Name: "os", Value: "linux"}))
}

// Run shows two pools grow, run their jobs and shrink to zero.
func Run(ctx context.Context, out io.Writer, options Options) error {
	cluster, err := lab.Start(lab.Options{
		Agents: machines(), BootTime: time.Second, StepTime: 200 * time.Millisecond, AllocationInterval: 100 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer cluster.Close()
	dir, err := os.MkdirTemp("", "hpcpool-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	load, err := configure(dir, cluster, options.Listen)
	if err != nil {
		return err
	}
	settings, err := load()
	if err != nil {
		return BadOptionError{err}
	}

	fmt.Fprint(out, `This cluster is simulated: an HPC Pack head node with no compute nodes, and a Mesos
master with 9 machines to lend (4 of 8 cores, 1 of 64, 2 with GPUs, 2 on Linux).
The controller is the real one. It has two pools, and its timeouts are cut to seconds.

`)
	running, stop := context.WithCancel(ctx)
	defer stop()
	story := newNarrator(out)
	var outcome, pageURL string
	showErr := errors.New("the controller stopped before the demo began")
	err = daemon.Run(running, daemon.Options{
		Settings: settings, Reread: load, Version: options.Version, Observe: story.observe,
		Serving: func(url string) {
			pageURL = url
			fmt.Fprintf(out, "Watch it live at %s\n\n", url)
		},
		Beside: func(ctx context.Context, _ *controller.Controller) {
			if outcome, showErr = (&show{cluster: cluster, story: story}).play(ctx); showErr != nil || !options.Keep {
				stop()
				return
			}
			fmt.Fprintf(out, "\n%s\n%s\n", outcome, invitation(settings.StateDir, pageURL, cluster))
			outcome = ""
			story.tell(ctx)
		},
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	if outcome != "" {
		fmt.Fprintf(out, "\n%s\n", outcome)
	}
	return showErr
}

func invitation(stateDir, pageURL string, cluster *lab.Lab) string {
	flag := ` --state-dir "` + stateDir + `"`
	compact := strings.NewReplacer(": ", ":", ", ", ",")
	lines := []string{"It stays up until Ctrl-C. Submit a job, and ask about it:", compact.Replace(cluster.SubmitExample())}
	if pageURL != "" {
		lines[0] = "It stays up until Ctrl-C, with its page at " + pageURL + "\nSubmit a job, and ask about it:"
		lines = append(lines, "hpcpool status"+flag, "hpcpool explain"+flag)
	}
	return strings.Join(append(lines, "hpcpool log --summary"+flag), "\n  ") + "\n"
}

func configure(dir string, cluster *lab.Lab, listen string) (load func() (*config.Settings, error), err error) {
	// Variables meant for a real controller must not point this one at a real cluster.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), "HPCPOOL_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	flags := pflag.NewFlagSet("demo", pflag.ContinueOnError)
	source := config.AddFlags(flags)
	path := filepath.Join(dir, "site.yaml")
	err = errors.Join(err,
		os.WriteFile(path, []byte(site), 0o600),
		os.WriteFile(filepath.Join(dir, "client.pem"), cluster.CertificatePEM, 0o600),
		flags.Parse([]string{
			"--config", path, "--mesos", cluster.MesosURL, "--head-url", cluster.HeadURL,
			"--ssl-thumbprint", cluster.Thumbprint, "--listen", listen,
		}))
	return func() (*config.Settings, error) { return source.Load(nil) }, err
}
