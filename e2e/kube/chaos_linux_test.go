package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/store"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

var (
	chaosDuration = flag.Duration("duration", 2*time.Minute, "how long TestChaos submits jobs and kills")
	chaosSeed     = flag.Uint64("seed", 1, "the seed of TestChaos's jobs and kills")
)

const (
	// chaosPatience bounds each wait. Kills go on meanwhile, and Kubernetes backs off for up to a minute after each of its own.
	chaosPatience = 8 * time.Minute

	podLedger = slurmlab.Dir + "/pods"
	// lockedEntrypoint holds a lock on the host for as long as the pod's processes live, which the API server cannot tell.
	lockedEntrypoint = `exec 9>` + slurmlab.Dir + `/$HPCPOOL_HOST.lock; flock --nonblock 9 && company=alone
		echo "$EPOCHREALTIME $HPCPOOL_HOST ${company-second}" >>` + podLedger + `; exec /opt/hpcpool/entrypoint.sh "$@"`
)

// chaos is a site that runs a stream of jobs while its parts are killed.
type chaos struct {
	slurmSite
	dir string
	end time.Time
	// controllers has each run of hpcpool, the latest last.
	controllers []*testbin.Process
	// headUp is held while slurmctld is down, so that no sbatch meets a dying one.
	headUp sync.Mutex
	jobs   []chaosJob
	kills  killRecord
}

// TestChaos wants every job run exactly once and every node back. The seed fixes the jobs and the pauses, but not what a kill meets.
func TestChaos(t *testing.T) {
	needSlurm(t)
	testkube.Run(t, testkube.Options{Kubelets: 3, Program: true}, func(cluster *testkube.Cluster) {
		c := &chaos{slurmSite: slurmSite{cluster, t}, dir: t.TempDir()}
		c.prepare()
		testkube.WriteKubeconfig(t, c.dir+"/kubeconfig", testkube.Server, c.kubectl("create", "token", "hpcpool", "--duration=24h"))
		const container = "- name: node\n"
		command := fmt.Sprintf("      command: [bash, -c, %q, entrypoint]\n", lockedEntrypoint)
		c.must(os.WriteFile(c.dir+"/pod.yaml", []byte(strings.Replace(c.read(shipped+"/node/pod.yaml"), container, container+command, 1)), 0o600))

		defer c.report()
		if t.Run("kills", c.runUnderKills) {
			c.wantAllBack()
			c.judgeJobs(t)
			c.wantEmptyAfterTeardown()
		}
		c.wantPodsAlone()
	})
}

// runUnderKills lasts until the time is up and every target has been killed. It leaves them all running.
func (c *chaos) runUnderKills(t *testing.T) {
	c.startController()
	targets := c.targets()
	c.end = time.Now().Add(*chaosDuration)
	ctx, stop := context.WithCancel(c.t.Context())
	t.Cleanup(stop)
	part := func(name string, stream uint64, run func(*testing.T, *rand.Rand)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					stop()
				}
			})
			run(t, rand.New(rand.NewPCG(*chaosSeed, stream)))
		})
	}
	part("jobs", 0, func(t *testing.T, random *rand.Rand) { //nolint:thelper // It is a subtest.
		defer stop()
		c.streamJobs(ctx, t, random, func() bool { return time.Now().After(c.end) && len(c.kills.byTarget()) == len(targets) })
	})
	for i, victim := range targets {
		part(victim.name, uint64(i+1), func(t *testing.T, random *rand.Rand) { c.killRepeatedly(ctx, t, random, victim) }) //nolint:thelper // It is a subtest.
	}
}

func (c *chaos) startController() { c.controllers = append(c.controllers, c.controller("run")) }

// controller has short timeouts for a node that slurmctld has forgotten, which never registers again.
func (c *chaos) controller(command string) *testbin.Process {
	return c.hpcpool(c.dir, command, "--log-format", "json", "--settle-time", "2s",
		"--heartbeat-timeout", "20s", "--provision-timeout", "90s", "--quarantine-time", "1s")
}

// held returns the state of each node that hpcpool has saved and not closed.
func (c *chaos) held() (map[string]heartbeat.State, error) {
	saved, err := store.PeekFile(c.dir + "/state")
	states := map[string]heartbeat.State{}
	for _, node := range saved.Nodes {
		if node.State != heartbeat.Closed {
			states[node.Name] = node.State
		}
	}
	return states, err
}

// podHosts returns the host that each pod is meant for.
func (c *chaos) podHosts(ctx context.Context) (hosts []string, err error) {
	reply, err := c.Request(ctx, http.MethodGet, "/api/v1/namespaces/hpcpool/pods", "")
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = json.Unmarshal(reply, &pods)
	for _, pod := range pods.Items {
		hosts = append(hosts, pod.Annotations["hpcpool/node"])
	}
	return hosts, err
}

// allBack returns an error that says what is left, or who could not be asked.
func (c *chaos) allBack() error {
	held, err := c.held()
	if err != nil || len(held) > 0 {
		return cmp.Or(err, fmt.Errorf("the state has %v", held))
	}
	if hosts, err := c.podHosts(c.t.Context()); err != nil || len(hosts) > 0 {
		return cmp.Or(err, fmt.Errorf("there are pods for %q", hosts))
	}
	if names, err := slurmlab.Nodes(); err != nil || len(names) > 0 {
		return cmp.Or(err, fmt.Errorf("Slurm has entries for %q", names))
	}
	return nil
}

func (c *chaos) wantAllBack() { c.await(c.t.Context(), c.t, "every node to go back", c.allBack) }

// await polls until check returns nil, and says if it has. Only the end of ctx makes it return sooner.
func (c *chaos) await(ctx context.Context, t *testing.T, what string, check func() error) bool {
	t.Helper()
	for began := time.Now(); ; {
		err := check()
		if err == nil || !pause(ctx, 250*time.Millisecond) {
			return err == nil
		}
		if time.Since(began) > chaosPatience {
			nodes, _ := slurmlab.Scontrol("--oneliner", "show", "nodes") // It may be down.
			t.Fatalf("waited %s for %s: %v\n%s\n%s", chaosPatience, what, err, nodes, c.kills.around(began, time.Now()))
		}
	}
}

// pause says if it lasted its whole span.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err() == nil
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most)))
}

func (c *chaos) wantEmptyAfterTeardown() {
	last := c.controllers[len(c.controllers)-1]
	last.WaitLine(withReason("subscribed"))
	last.Signal(syscall.SIGTERM)
	last.Wait()
	if code := c.controller("teardown").Wait(); code != 0 {
		c.t.Errorf("teardown ended with %d", code)
	}
	if saved, err := store.PeekFile(c.dir + "/state"); err != nil || len(saved.Nodes) > 0 {
		c.t.Errorf("the state still has %+v (error: %v)", saved.Nodes, err)
	}
}

func (c *chaos) wantPodsAlone() {
	for _, pod := range readLedger(c.t, podLedger) {
		if host, company, _ := strings.Cut(pod.text, " "); company != "alone" {
			c.t.Errorf("at %s a second pod started on %s\n%s", clock(pod.at), host, c.kills.around(pod.at, pod.at))
		}
	}
}

// report takes the launches and returns from what hpcpool printed.
func (c *chaos) report() {
	moves := map[heartbeat.State]map[heartbeat.Reason]int{heartbeat.Provisioning: {}, heartbeat.Draining: {}, heartbeat.Closed: {}}
	for _, controller := range c.controllers {
		for _, text := range controller.Lines(withEvent(string(grow.Transition))) {
			// A kill may cut a line short.
			if line := new(eventlog.Line); json.Unmarshal([]byte(text), line) == nil && moves[line.To] != nil {
				moves[line.To][line.Reason]++
			}
		}
	}
	c.t.Logf("seed %d: %d jobs, %d pods started\nlaunches %v, drains %v, returns %v\n%s", *chaosSeed, len(c.jobs), len(readLedger(c.t, podLedger)),
		moves[heartbeat.Provisioning], moves[heartbeat.Draining], moves[heartbeat.Closed], &c.kills)
}
