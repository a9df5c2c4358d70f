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

const (
	showLimit = 25 * time.Second
	jobTime   = 3 * time.Second
)

const site = `
script_path: 'C:\hpcpool\hpcpack-node.ps1'
setup_path: '\\head01\REMINST\setup.exe'
headnode: head01
client_cert: client.pem
state_dir: state
poll_interval: 250ms
settle_time: 1s
idle_timeout: 3s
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
	cluster, err := lab.Start(lab.Options{Agents: machines(), BootTime: time.Second, StepTime: 200 * time.Millisecond})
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
		return err
	}

	fmt.Fprint(out, `This cluster is simulated: a Mesos master with 9 machines and an HPC Pack head node,
on loopback. The controller is the real one, with its timeouts cut to seconds.
Two jobs are queued: 9 cores in the general pool, and 1 GPU node in the render pool.

`)
	running, stop := context.WithCancel(ctx)
	defer stop()
	story := startNarrator(out)
	var outcome, pageURL string
	showErr := errors.New("the controller stopped before the demo began")
	err = daemon.Run(running, daemon.Options{
		Settings: settings, Reread: load, Version: options.Version, Observe: story.observe,
		Serving: func(url string) {
			pageURL = url
			story.say("Watch it live at " + url + "\n")
		},
		Beside: func(ctx context.Context, _ *controller.Controller) {
			if outcome, showErr = show(ctx, cluster); showErr != nil || !options.Keep {
				stop()
				return
			}
			story.say("\n" + outcome + "\n" + invitation(settings.StateDir, pageURL, cluster))
			outcome = ""
		},
	})
	story.finish()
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

// show submits the jobs, and sums up from what the lab saw.
func show(ctx context.Context, cluster *lab.Lab) (outcome string, err error) {
	ctx, cancel := context.WithTimeout(ctx, showLimit)
	defer cancel()
	cluster.Submit(lab.Job{Cores: 9, Duration: jobTime})
	cluster.Submit(lab.Job{Nodes: 1, Group: "Render", Duration: jobTime})

	unfinished := func(job lab.JobStatus) bool { return job.State != lab.JobFinished }
	seen, err := cluster.WaitFor(ctx, func(s lab.Snapshot) bool {
		return !slices.ContainsFunc(s.Jobs, unfinished) && len(s.LiveTasks()) == 0 && len(s.Entries) == 0
	})
	if err != nil {
		return "", fmt.Errorf("the pools did not finish their jobs and shrink within %s: %w", showLimit, err)
	}
	if len(seen.Violations) > 0 {
		return "", fmt.Errorf("the simulated cluster caught a fault: %v", seen.Violations)
	}
	// The controller's last look, which finds the entries gone, ends the story.
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}

	var text strings.Builder
	for _, job := range seen.Jobs {
		fmt.Fprintf(&text, "Job %d waited %s and ran on %s.\n",
			job.ID, job.Started.Sub(job.Submitted).Round(100*time.Millisecond), strings.Join(job.Nodes, " and "))
	}
	fmt.Fprintf(&text, "Borrowed %d machines and returned %d. The simulated cluster is back to %d nodes.",
		seen.Launches, seen.Launches-len(seen.LiveTasks()), len(seen.Entries))
	return text.String(), nil
}
