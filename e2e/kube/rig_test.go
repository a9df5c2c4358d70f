//go:build linux

package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

const (
	// instance is the controllers' --kube-name.
	instance   = "burst"
	summaryGap = 500 * time.Millisecond
)

// rig is one site in a shared cluster: a namespace, an account with the least rights, and the lab's HPC Pack head.
type rig struct {
	testing.TB
	cluster *testkube.Cluster
	head    *lab.Lab
	// proxy is the controller's way to the API server.
	proxy *proxy
	pods  *podWatch
	// namespace also starts the names of the rig's made-up nodes.
	namespace, token, dir string
	// realNode is the one that the rig borrows, if it makes none up.
	realNode string
	flags    []string
}

var rigCount atomic.Int32

func newRig(tb testing.TB, c *testkube.Cluster) *rig {
	tb.Helper()
	r := newHeadRig(tb, c)
	r.makeAccount()
	r.proxy, r.pods = r.newProxy(), r.watchPods()
	r.set("--kubeconfig", r.proxy.kubeconfig)
	return r
}

// newHeadRig has touched no cluster yet.
func newHeadRig(tb testing.TB, c *testkube.Cluster) *rig {
	tb.Helper()
	r := &rig{TB: tb, cluster: c, namespace: fmt.Sprint("site", rigCount.Add(1)), dir: tb.TempDir()}
	var err error
	r.head, err = lab.Start(lab.Options{})
	r.must(err)
	tb.Cleanup(func() {
		r.head.Close()
		r.equal("the lab's violations", len(r.head.Snapshot().Violations), 0)
	})
	r.flags = []string{
		"--lender", "kubernetes", "--namespace", r.namespace, "--kube-name", instance, "--constraint", "site=" + r.namespace,
		"--os", "linux", "--image", testkube.BaseImage, "--setup-path", "/opt/setup.py", "--headnode", "head01",
		"--head-url", r.head.HeadURL, "--ssl-thumbprint", r.head.Thumbprint, "--client-cert", r.write("client.pem", string(r.head.CertificatePEM)),
		"--state-dir", filepath.Join(r.dir, "state"), "--listen", "off", "--summary-interval", summaryGap.String(),
		"--poll-interval", "250ms", "--settle-time", "2s", "--idle-timeout", "1s",
	}
	return r
}

// on has the rig borrow a real node, with a setup that waits for its end.
func (r *rig) on(node string) *rig {
	r.realNode = node
	r.set("--constraint", "kubernetes.io/hostname="+node)
	r.setTemplate(`spec: {containers: [{` + waitingSetup + `}]}`)
	return r
}

const waitingSetup = `command: [bash, -c, "trap exit TERM; sleep infinity & wait", setup]`

func (r *rig) setTemplate(text string) { r.set("--pod-template", r.write("pod.yaml", text)) }

// set replaces or adds a flag for the commands to come.
func (r *rig) set(flag, value string) {
	if i := slices.Index(r.flags, flag); i >= 0 {
		r.flags[i+1] = value
	} else {
		r.flags = append(r.flags, flag, value)
	}
}

func (r *rig) start(command string, flags ...string) *testbin.Process {
	r.Helper()
	return testbin.StartCommand(r, testbin.Program(r, r.cluster.Program, slices.Concat([]string{command}, r.flags, flags)...))
}

func (r *rig) write(name, content string) (path string) {
	r.Helper()
	path = filepath.Join(r.dir, name)
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	testbin.Await(r, what, done)
}

// startJob submits a job for one node, and returns once it runs.
func (r *rig) startJob() (job int, node string) {
	r.Helper()
	job = r.submit()
	return job, r.awaitRunning(job)
}

func (r *rig) submit() (job int) { return r.head.Submit(lab.Job{Nodes: 1}) }

func (r *rig) awaitRunning(job int) (node string) {
	r.Helper()
	r.await("the job to run", func() bool {
		status := r.head.Snapshot().Job(job)
		if status.State == lab.JobRunning {
			node = strings.ToLower(status.Nodes[0])
		}
		return node != ""
	})
	return node
}

// finish ends jobs, which must be running and never have lost a node.
func (r *rig) finish(jobs ...int) {
	r.Helper()
	for _, job := range jobs {
		if status := r.head.Snapshot().Job(job); status.State != lab.JobRunning || status.Lost > 0 {
			r.Errorf("job %d was disturbed: %+v", job, status)
		}
		r.head.Finish(job)
	}
}

// windDown finishes the jobs, sees every node go back, and checks how many pods there ever were.
func (r *rig) windDown(podsMade int, jobs ...int) {
	r.Helper()
	r.finish(jobs...)
	r.awaitNothingLeft()
	r.equal("pods made", r.pods.made(), podsMade)
}

func (r *rig) awaitNothingLeft() {
	r.Helper()
	r.await("every node to go back", func() bool { return len(r.head.Snapshot().Entries) == 0 && len(r.ourPods()) == 0 })
}

// These are parts of a line of the heartbeat log.
func withReason(reason string) string { return `"reason":"` + reason + `"` }
func withEvent(event string) string   { return `"event":"` + event + `"` }
func withState(state string) string   { return `"to":"` + state + `"` }

// letWork returns once the controller has worked that much longer, by its own
// summaries. It is for showing that something does not happen.
func letWork(p *testbin.Process, span time.Duration) {
	p.WaitLines(len(p.Lines(withEvent("summary")))+int(span/summaryGap)+1, withEvent("summary"))
}

func (r *rig) wantNoLine(p *testbin.Process, parts ...string) {
	r.Helper()
	r.equal(fmt.Sprint("lines with ", parts), p.Lines(parts...), []string(nil))
}

// wantExit waits for the exit code, and looks for each phrase in the output.
func (r *rig) wantExit(p *testbin.Process, code int, phrases ...string) {
	r.Helper()
	r.equal("exit code", p.Wait(), code)
	// The console wraps long lines.
	said := strings.Join(strings.Fields(p.Stdout()+p.Stderr()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			r.Errorf("the output lacks %q", phrase)
		}
	}
}
