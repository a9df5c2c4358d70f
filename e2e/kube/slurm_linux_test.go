package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	shipped        = "../../packaging/kubernetes"
	slurmNodeImage = "local.test/slurm-node:1"
	// slurmShare is the head's slurmlab.Dir as the machines see it, like a shared file system.
	slurmShare = testkube.Dir + "/slurm"
)

// slurmSite is a Slurm head beside a cluster, on which the guide's first two steps are done.
type slurmSite struct {
	*testkube.Cluster
	t *testing.T
}

func needSlurm(t *testing.T) {
	t.Helper()
	if !testkube.Isolated() {
		if missing := slurmlab.Missing(); missing != "" {
			testneed.Missing(t, missing, "run it "+slurmlab.Install)
		}
		testneed.Program(t, "apt-get install mpich libmpich-dev", slurmlab.MPICompiler)
	}
}

func TestSlurmOnKubernetes(t *testing.T) {
	needSlurm(t)
	testkube.Run(t, testkube.Options{Kubelets: 2, Program: true}, func(c *testkube.Cluster) {
		mpiJob := slurmSite{c, t}.prepare()
		// Each needs both nodes, so they take turns.
		if t.Run("AnMPIJobOutlivesAKilledControllerAndADrain", func(t *testing.T) { slurmSite{c, t}.outliveKillAndDrain(mpiJob) }) {
			t.Run("TheShippedManifestsRunAJob", func(t *testing.T) { slurmSite{c, t}.deploy() })
		}
	})
}

func (s slurmSite) prepare() (mpiJob string) {
	s.must(os.Mkdir(slurmShare, 0o755))
	s.must(os.Mkdir(slurmlab.Dir, 0o755))
	s.must(syscall.Mount(slurmShare, slurmlab.Dir, "", syscall.MS_BIND, ""))
	s.must(slurmlab.StartHead(s.t.Context(), "SlurmdSpoolDir=/run/slurmd", "SlurmdPidFile=/run/slurmd.pid", "SlurmdTimeout=300"))
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("slurmctld's log ends:\n%s", slurmlab.Log("slurmctld"))
		}
	})
	// As the guide says for 22.05. Otherwise slurmd sets up cgroups, which a pod cannot.
	s.must(os.WriteFile(slurmlab.Dir+"/cgroup.conf", []byte("CgroupPlugin=cgroup/v1\n"), 0o644))
	_, err := slurmlab.Scontrol("reconfigure")
	s.must(err)
	mpiJob, err = slurmlab.BuildMPIJob()
	s.must(err)
	// Jobs run as nobody, which shows that the template's capabilities are enough.
	s.must(os.Chmod(slurmlab.Dir, os.ModeSticky|0o777))
	s.must(os.Chmod(slurmlab.Dir+"/sum", 0o755))

	files := append(s.glob("/usr/lib/*/slurm-wlm"), "/etc/passwd", "/etc/group")
	for _, program := range strings.Fields("munged slurmd slurmstepd srun install uname stat readlink timeout flock") {
		files = append(files, testneed.Program(s.t, slurmlab.Install, program))
	}
	s.BuildImage(s.t, testkube.Image{
		Name: slurmNodeImage, Files: files, Entrypoint: []string{"/opt/hpcpool/entrypoint.sh"},
		Placed: map[string]string{
			"/opt/hpcpool/entrypoint.sh": shipped + "/node/entrypoint.sh", "/opt/hpcpool/slurm-node.sh": slurmlab.Script,
			// For its libraries.
			"/opt/sum": slurmlab.Dir + "/sum",
		},
	})

	s.kubectl("apply", "-k", shipped+"/access")
	s.kubectl("create", "secret", "generic", "munge", "--from-file", slurmlab.Dir+"/munge.key")
	s.kubectl("create", "secret", "generic", "slurm-token", "--from-file", slurmlab.TokenFile)
	return mpiJob
}

func (s slurmSite) outliveKillAndDrain(mpiJob string) {
	dir := s.t.TempDir()
	testkube.WriteKubeconfig(s.t, dir+"/kubeconfig", testkube.Server, s.kubectl("create", "token", "hpcpool"))
	s.must(os.WriteFile(dir+"/pod.yaml", []byte(s.read(shipped+"/node/pod.yaml")), 0o600))
	hpcpool := func(command string) *testbin.Process { return s.hpcpool(dir, command, "--log-format", "text") }

	first := hpcpool("run")
	id := s.submit(strings.Replace(mpiJob, "./sum", `sh -c 'echo waiting; until [ -e gate ]; do sleep 0.1; done; exec ./sum'`, 1), "--nodes=2")
	testbin.Await(s.t, "both ranks to start", func() bool {
		if failures := first.Lines("setup-failed"); len(failures) > 0 {
			s.t.Fatal(failures[0])
		}
		return len(slurmlab.Output(id)) == 2
	})
	pods := s.nodePods()
	if len(pods) != 2 {
		s.t.Fatalf("the job runs in the pods %q, want two", pods)
	}

	// The drain begins while no controller runs, so only the budget protects the job.
	first.Kill()
	drain := testbin.StartCommand(s.t, testbin.Program(s.t, "kubectl", "drain", "n1"))
	drain.WaitLine("disruption budget")
	second := hpcpool("run")
	second.WaitLine("N1", "draining", "maintenance")
	testbin.Await(s.t, "Slurm to drain n1", func() bool {
		record, err := slurmlab.Scontrol("show", "node", "n1")
		return err == nil && strings.Contains(record, "+DRAIN")
	})
	drain.WaitLines(len(drain.Lines("disruption budget"))+1, "disruption budget")
	if now := s.nodePods(); !slices.Equal(now, pods) {
		s.t.Fatalf("the pods %q became %q under a running job", pods, now)
	}

	s.must(os.WriteFile(slurmlab.Dir+"/gate", nil, 0o600))
	s.awaitJob(id, "COMPLETED")
	want := []string{"rank 0 of 2 on N: the sum is 3", "rank 1 of 2 on N: the sum is 3", "waiting", "waiting"}
	output := strings.Join(slices.Sorted(slices.Values(slurmlab.Output(id))), "\n")
	if regexp.MustCompile(`on n\d`).ReplaceAllString(output, "on N") != strings.Join(want, "\n") || !strings.Contains(output, "on n1") || !strings.Contains(output, "on n2") {
		s.t.Errorf("two ranks on two machines did not agree on the sum:\n%s", output)
	}
	if code := drain.Wait(); code != 0 {
		s.t.Errorf("the drain ended with %d", code)
	}
	s.awaitReturn()
	second.WaitLines(2, "returned")
	if borrowed := slices.Concat(first.Lines("provisioning", "queued work"), second.Lines("provisioning", "queued work")); len(borrowed) != 2 {
		s.t.Errorf("want two launches, got %q", borrowed)
	}

	second.Signal(syscall.SIGTERM)
	second.Wait()
	if code := hpcpool("teardown").Wait(); code != 0 {
		s.t.Errorf("teardown ended with %d", code)
	}
	if left := s.kubectl("get", "pods,poddisruptionbudgets,leases", "-o=name"); left != "" {
		s.t.Errorf("teardown left %s", left)
	}
	s.kubectl("uncordon", "n1")
}

// hpcpool starts a command with the kubeconfig, pod.yaml and state in a folder.
func (s slurmSite) hpcpool(dir, command string, flags ...string) *testbin.Process {
	return testbin.StartCommand(s.t, testbin.Program(s.t, s.Program, append([]string{
		command, "--lender", "kubernetes", "--kubeconfig", dir + "/kubeconfig", "--namespace", "hpcpool",
		"--image", slurmNodeImage, "--pod-template", dir + "/pod.yaml", "--volume", slurmShare + ":" + slurmlab.Dir,
		"--head-type", "slurm", "--head-url", slurmlab.URL, "--head-token-file", slurmlab.TokenFile,
		"--headnode", "head", "--partition", slurmlab.Partition,
		"--state-dir", dir + "/state", "--poll-interval", "250ms", "--idle-timeout", "3s",
	}, flags...)...))
}

func (s slurmSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s slurmSite) read(path string) string {
	s.t.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

func (s slurmSite) glob(pattern string) []string {
	s.t.Helper()
	paths, err := filepath.Glob(pattern)
	s.must(err)
	return paths
}

func (s slurmSite) kubectl(args ...string) string {
	s.t.Helper()
	return s.Kubectl(s.t, append([]string{"--namespace=hpcpool"}, args...)...)
}

// nodePods returns the UIDs of the pods that borrow nodes.
func (s slurmSite) nodePods() []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "pods", "--selector=app.kubernetes.io/managed-by=hpcpool", "-o=jsonpath={.items[*].metadata.uid}"))
}

func (s slurmSite) submit(script string, options ...string) (id string) {
	s.t.Helper()
	id, err := slurmlab.Submit(script, append(options, "--uid=nobody", "--no-requeue")...)
	s.must(err)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			complaints, _ := os.ReadFile(fmt.Sprintf("%s/%s.err", slurmlab.Dir, id)) // There is none if it never started.
			logs, _ := s.TryKubectl("logs", "--namespace=hpcpool", "--selector=app.kubernetes.io/managed-by=hpcpool", "--prefix", "--tail=30")
			s.t.Logf("job %s complained of:\n%s\nThe nodes' logs end:\n%s", id, complaints, logs)
		}
	})
	return id
}

func (s slurmSite) awaitJob(id, state string) {
	s.t.Helper()
	testbin.Await(s.t, "job "+id+" to be "+state, func() bool {
		jobs, err := slurmlab.Jobs(id)
		s.must(err)
		if len(jobs) != 1 || strings.Contains(jobs[0].State, "FAIL") {
			s.t.Fatalf("job %s is %v", id, jobs)
		}
		return jobs[0].State == state
	})
}

func (s slurmSite) awaitReturn() {
	s.t.Helper()
	testbin.Await(s.t, "the nodes to go back", func() bool {
		names, err := slurmlab.Nodes()
		s.must(err)
		return len(names) == 0 && len(s.nodePods()) == 0
	})
}
