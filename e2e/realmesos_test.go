package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func TestRealMesosLendsExactlyTwoMachinesForNineCores(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02", "cn03")})
	p := r.start("run", "--listen", "127.0.0.1:0")
	p.WaitLine(because("subscribed"))
	outlast(p, time.Second)
	wantSame(t, "offers with no demand", r.frameworkMetric("offers/sent"), 0)
	info := r.framework().Info
	if !info.Checkpoint || info.FailoverTimeout != (520*7*24*time.Hour).Seconds() || !strings.HasPrefix(info.WebUIURL, "http://127.0.0.1:") {
		t.Errorf("the master has the framework as %+v", info)
	}

	for _, task := range r.windDown(2, r.startJob(lab.Job{Cores: 9})) {
		wantSame(t, "resources", resourcesOf(task), []string{"cpus 8", "disk 1024", "mem 4096", "ports [{31000 31009} {31020 31029}]"})
	}
	wantSame(t, "unanswered offers", len(r.framework().Offers), 0)
	wantSame(t, "failed calls", p.Lines(because("call-failed")), nil)
}

func resourcesOf(task testmesos.Task) (described []string) {
	for _, resource := range task.Resources {
		text := fmt.Sprint(resource.Name, " ", resource.Scalar.Value)
		if len(resource.Ranges.Range) > 0 {
			text = fmt.Sprint(resource.Name, " ", resource.Ranges.Range)
		}
		for _, reservation := range resource.Reservations {
			text += " for " + reservation.Role
		}
		described = append(described, text)
	}
	slices.Sort(described)
	return described
}

func TestRealMesosKeepsTheNodesOfAKilledController(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02", "cn03")})
	p := r.start("run")
	job := r.startJob(lab.Job{Cores: 9})
	id := r.framework().Info.ID
	p.Kill()
	r.mesos.Await("the master to notice", func() bool { return !r.framework().Connected })

	p = r.start("run")
	p.WaitLine(twoBusy)
	outlast(p, siteIdle)
	r.windDown(2, job)
	wantSame(t, "framework id", r.framework().Info.ID, id)
}

func TestRealMesosJobsRunOnWhileTheLeaderChanges(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		masters int
		change  func(*testmesos.Cluster)
	}{
		"a lone master restarts": {1, (*testmesos.Cluster).RestartMaster},
		"ZooKeeper elects anew":  {3, (*testmesos.Cluster).KillLeader},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02"), Masters: test.masters})
			p := r.start("run")
			first := r.startJob(lab.Job{Cores: 8})
			id := r.framework().Info.ID

			test.change(r.mesos)
			p.WaitLines(2, because("subscribed"))
			second := r.startJob(lab.Job{Cores: 8})
			r.mesos.AwaitAgents()
			r.windDown(2, first, second)
			wantSame(t, "framework id", r.framework().Info.ID, id)
		})
	}
}

func TestRealMesosGetsEverythingBackFromATeardown(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	p := r.start("run")
	job := r.startJob(lab.Job{Cores: 9})
	p.Kill()

	p = r.start("teardown")
	p.WaitLine("nodes left: 2", "wait for jobs")
	r.finish(job)
	wantEnd(t, p, 0, allGivenBack)
	r.windDown(2)
	registered, removed := r.mesos.Frameworks()
	wantSame(t, "frameworks registered and removed", []int{len(registered), len(removed)}, []int{0, 1})
}

func TestRealMesosHelpsATeardownThatHasLostItsState(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	p := r.start("run")
	job := r.startJob(lab.Job{Cores: 9})
	id := r.framework().Info.ID.Value
	p.Kill()
	wantEnd(t, r.start("teardown", "--state-dir", t.TempDir(), "--framework-id", "mistyped"), 1, "returned: 0", "--framework-id "+id)

	r.mesos.RestartMaster()
	p = r.start("teardown", "--state-dir", t.TempDir(), "--framework-id", id)
	p.WaitLine("nodes left: 2", "wait for jobs")
	r.finish(job)
	wantEnd(t, p, 0, "returned: 2")
}

func TestRealMesosFetchesTheScriptAndUnpacksAnArchive(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	files := http.NewServeMux()
	files.HandleFunc("/node.sh", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, labNodeScript) })
	var kit bytes.Buffer
	archive := tar.NewWriter(&kit)
	_ = archive.WriteHeader(&tar.Header{Name: "unpacked", Mode: 0o600}) // The script fails without it.
	_ = archive.Close()
	files.HandleFunc("/kit.tar", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(kit.Bytes()) })
	server := httptest.NewServer(files)
	defer server.Close()

	address := func(name string, content []byte) string {
		return fmt.Sprintf("%s/%s?version=2#sha256=%x", server.URL, name, sha256.Sum256(content))
	}
	r.start("run", "--script-path", address("node.sh", []byte(labNodeScript)), "--uri", address("kit.tar", kit.Bytes()), "--env", "NEEDED_FILE=unpacked")
	r.windDown(1, r.startJob(lab.Job{Cores: 1}))
}

func TestRealMesosLendsAReservedMachineToItsRole(t *testing.T) {
	agents := linuxAgents("cn01")
	agents[0].Resources = "cpus(hpc):6;cpus:2;mem(hpc):1024;mem:512;disk:64;ports(hpc):[31000-31009]"
	r := newRealSite(t, testmesos.Options{Agents: agents})
	p := r.start("run", "--role", "hpc", "--leave-cpu")
	job := r.startJob(lab.Job{Cores: 8})
	r.mesos.Await("the role to be suppressed again", func() bool {
		return r.frameworkMetric("calls/suppress") > 0 && r.frameworkMetric("roles/hpc/suppressed") == 1
	})

	task := r.windDown(1, job)[0]
	cpus := 0.0
	for _, resource := range task.Resources {
		if resource.Name == "cpus" {
			cpus += resource.Scalar.Value
		}
	}
	wantSame(t, "CPUs", fmt.Sprintf("%.3f", cpus), "7.900")
	wantSame(t, "other resources", resourcesOf(task)[2:], []string{"disk 64", "mem 1024 for hpc", "mem 512", "ports [{31000 31009}] for hpc"})
	wantSame(t, "failed calls", p.Lines(because("call-failed")), nil)
}

func TestRealMesosJudgesTheRolesOfAReload(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02"), Roles: []string{"old", "new"}})
	p := r.start("run", "--config", r.write("site.yaml", "role: old"))
	first := r.startJob(lab.Job{Cores: 8})

	r.write("site.yaml", "role: unknown")
	p.Signal(syscall.SIGHUP)
	p.WaitLine(because("reload-refused"), "not present in the master's --roles")
	second := r.startJob(lab.Job{Cores: 8})

	r.write("site.yaml", "role: new")
	p.Signal(syscall.SIGHUP)
	p.WaitLine(because("config-changed"))
	wantSame(t, "the new role's suppression", r.frameworkMetric("roles/new/suppressed"), 1)
	r.windDown(2, first, second)
}

func TestRealMesosGivesTheSizeOfAnAgentWithNoCoresAttributeAfterALogin(t *testing.T) {
	r := newRealSite(t, testmesos.Options{
		Agents: []testmesos.Agent{{Host: firstHost, Attributes: "os:linux"}}, Principal: "pool", Secret: "example",
	})
	p := r.start("run", "--mesos-principal", "pool", "--mesos-secret-file", r.write("secret", "example\n"))
	r.windDown(1, r.startJob(lab.Job{Cores: 8}))
	p.WaitLine(becomes("provisioning"), `"cores":8`)
	wantSame(t, "principal", r.framework().Info.Principal, "pool")
}

func TestRealMesosHasItsInverseOffersAnswered(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	p := r.start("run", "--idle-timeout", "1h")
	job := r.startJob(lab.Job{Cores: 8})
	p.WaitLine(becomes("running"))

	// A window beyond the notice can be promised, and one within it cannot, since a job runs.
	for i, window := range []struct {
		in     time.Duration
		answer string
	}{{24 * time.Hour, "ACCEPT"}, {30 * time.Minute, "DECLINE"}} {
		r.mesos.ScheduleMaintenance(firstHost, time.Now().Add(window.in), time.Hour)
		r.mesos.Await("the answer "+window.answer, func() bool {
			return strings.Contains(string(r.mesos.Call(`{"type":"GET_MAINTENANCE_STATUS"}`)), `"status":"`+window.answer+`"`)
		})
		// Without its filter, the question would come again at every allocation.
		outlast(p, time.Second)
		wantSame(t, "inverse offers", r.frameworkMetric("events/inverse_offers"), float64(i+1))
	}
	p.WaitLine(becomes("draining"), because("maintenance"))
	r.windDown(1, job)
}

// The agent has no image provider, so it fetches nothing, and fails the task.
func TestRealMesosAcceptsATaskWithAnImageAndVolumes(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	p := r.start("run", "--image", "registry.invalid/node:1", "--volume", r.dir+":/mnt/site:ro")
	r.Submit(lab.Job{Cores: 1})
	p.WaitLine(because("setup-failed"), "TASK_FAILED")

	live, ended := r.mesos.Tasks()
	container := append(ended, live...)[0].Container
	wantSame(t, "image", container.Mesos.Image.Docker.Name, "registry.invalid/node:1")
	wantSame(t, "volumes", container.Volumes, []testmesos.Volume{{HostPath: r.dir, ContainerPath: "/mnt/site", Mode: "RO"}})
}
