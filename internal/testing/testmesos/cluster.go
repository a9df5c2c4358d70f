// Package testmesos runs real Mesos masters and agents on loopback for the length of a test.
package testmesos

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

const (
	binVariable = "HPCPOOL_MESOS_BIN"
	loopback    = "127.0.0.1"
)

// Agent describes a machine. Its tasks run as the test's own user, with no isolation.
type Agent struct {
	Host string
	// Attributes is the agent's flag, as in "os:linux;cores:8".
	Attributes string
	// Resources is the agent's flag, as in "cpus(hpc):8;mem:1024". The default is
	// 8 cpus, with memory, disk and ports.
	Resources string
	// Flags are added to the agent's.
	Flags []string
}

// Options describe a cluster.
type Options struct {
	Agents []Agent
	// ZooKeeper, as host:port, has the masters elect their leader there.
	ZooKeeper string
	// Masters is 1 by default. More need ZooKeeper.
	Masters int
	// With a Principal, both APIs demand basic auth.
	Principal, Secret string
	// OpenToFrameworks leaves that to the operator API alone.
	OpenToFrameworks bool
	// Roles, if any, are the only ones that the masters know.
	Roles []string
	// MasterFlags are added to each master's.
	MasterFlags []string
}

// Cluster is a running Mesos cluster. Use it from the test's own goroutine.
type Cluster struct {
	// URL is the first master's, as http://host:port.
	URL string
	// Address is what to give --mesos: the zk:// address if there is one, else URL.
	Address string

	tb       testing.TB
	options  Options
	bin, dir string
	masters  []*master
}

type master struct {
	address string // host:port
	flags   []string
	process *testbin.Process
}

// Need skips the test unless real Mesos is at hand, and returns its folder. It
// skips in CI too, since no distribution packages Mesos.
func Need(tb testing.TB) string {
	tb.Helper()
	bin := os.Getenv(binVariable)
	if bin == "" || runtime.GOOS != "linux" {
		tb.Skipf("needs real Mesos on Linux: set %s to the folder of mesos-master and mesos-agent", binVariable)
	}
	return bin
}

// Start returns a cluster whose agents have all registered. When the test ends,
// so do its masters, agents, executors and tasks.
func Start(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c := &Cluster{tb: tb, options: options, bin: Need(tb), dir: tb.TempDir()}
	count := cmp.Or(options.Masters, 1)
	if count > 1 && options.ZooKeeper == "" {
		tb.Fatal("testmesos: several masters need ZooKeeper")
	}
	c.Address = "zk://" + options.ZooKeeper + "/mesos"
	for i := range count {
		m := &master{flags: c.masterFlags(i, count)}
		m.process, m.address = c.listen("mesos-master", m.flags)
		c.masters = append(c.masters, m)
	}
	if c.URL = "http://" + c.masters[0].address; options.ZooKeeper == "" {
		c.Address = c.URL
	}
	for i, agent := range options.Agents {
		c.listen("mesos-agent", c.agentFlags(i, agent))
	}
	c.AwaitAgents()
	return c
}

func (c *Cluster) masterFlags(index, count int) []string {
	c.tb.Helper()
	flags := []string{
		"--hostname=" + loopback, "--work_dir=" + filepath.Join(c.dir, fmt.Sprint("master", index)),
		"--allocation_interval=200ms",
		// An agent notices a restarted lone master only once this many pings are overdue.
		"--agent_ping_timeout=2secs", "--max_agent_ping_timeouts=4",
	}
	if c.options.ZooKeeper != "" {
		flags = append(flags, "--zk="+c.Address, fmt.Sprint("--quorum=", count/2+1), "--zk_session_timeout=5secs")
	}
	if len(c.options.Roles) > 0 {
		flags = append(flags, "--roles="+strings.Join(c.options.Roles, ","))
	}
	if c.options.Principal != "" {
		path := filepath.Join(c.dir, "credentials")
		logins := fmt.Appendf(nil, `{"credentials":[{"principal":%q,"secret":%q}]}`, c.options.Principal, c.options.Secret)
		c.must(os.WriteFile(path, logins, 0o600))
		flags = append(flags, "--credentials="+path, "--authenticate_http_readonly", "--authenticate_http_readwrite")
		if !c.options.OpenToFrameworks {
			flags = append(flags, "--authenticate_http_frameworks", "--http_framework_authenticators=basic")
		}
	}
	return append(flags, c.options.MasterFlags...)
}

// WorkDir returns the --work_dir of one of the options' agents.
func (c *Cluster) WorkDir(index int) string {
	return filepath.Join(c.dir, fmt.Sprint("agent", index+1))
}

func (c *Cluster) agentFlags(index int, agent Agent) []string {
	dir := c.WorkDir(index)
	flags := []string{
		"--master=" + strings.TrimPrefix(c.Address, "http://"), "--hostname=" + agent.Host,
		"--resources=" + cmp.Or(agent.Resources, "cpus:8;mem:4096;disk:1024;ports:[31000-31009,31020-31029]"),
		"--work_dir=" + dir, "--runtime_dir=" + filepath.Join(dir, "run"), "--fetcher_cache_dir=" + filepath.Join(dir, "cache"),
		"--launcher=posix", "--launcher_dir=" + c.launcherDir(), "--containerizers=mesos", "--isolation=posix/cpu,posix/mem",
		"--no-systemd_enable_support", "--no-switch_user", "--registration_backoff_factor=50ms",
		// Executors then end by themselves if the test dies with no clean-up.
		"--recovery_timeout=5secs",
	}
	if agent.Attributes != "" {
		flags = append(flags, "--attributes="+agent.Attributes)
	}
	return append(flags, agent.Flags...)
}

// launcherDir finds Mesos's helper programs, in a build folder or an installation.
func (c *Cluster) launcherDir() string {
	if _, err := os.Stat(filepath.Join(c.bin, "mesos-containerizer")); err == nil {
		return c.bin
	}
	return filepath.Join(c.bin, "..", "libexec", "mesos")
}

// RestartMaster kills the leader and starts it again on the same port and
// registry. It returns once there is a leader; see also [Cluster.AwaitAgents].
func (c *Cluster) RestartMaster() {
	c.tb.Helper()
	m := c.leader()
	m.process.Kill()
	m.process = c.run("mesos-master", m.address, m.flags)
	c.leader()
}

// KillLeader kills the leading master for good, and returns once another leads.
func (c *Cluster) KillLeader() {
	c.tb.Helper()
	c.leader().process.Kill()
	c.leader()
}

// listen starts a program on a free port, and again if another process took the port first.
func (c *Cluster) listen(program string, flags []string) (process *testbin.Process, address string) {
	c.tb.Helper()
	for {
		address = fmt.Sprint(loopback, ":", testbin.FreePort(c.tb))
		process = c.run(program, address, flags)
		c.Await(program+" to start", func() bool { return process.Exited() || len(process.Lines(" started on ", address)) > 0 })
		if !process.Exited() {
			return process, address
		}
		if len(process.Lines("Address already in use")) == 0 {
			c.tb.Fatalf("%s exited with %d at start", program, process.Wait())
		}
	}
}

func (c *Cluster) run(program, address string, flags []string) *testbin.Process {
	c.tb.Helper()
	port := strings.TrimPrefix(address, loopback+":")
	command := testbin.Program(c.tb, filepath.Join(c.bin, program),
		slices.Concat(flags, []string{"--ip=" + loopback, "--port=" + port, "--no-hostname_lookup"})...)
	command.Dir = c.dir
	// Mesos reads every flag from a variable too, so it gets only these.
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"),
		"LIBPROCESS_IP=" + loopback, "LIBPROCESS_NUM_WORKER_THREADS=8",
	}
	process := testbin.StartCommand(c.tb, command)
	c.tb.Cleanup(func() {
		if !process.Exited() {
			killFamily(process.PID())
		}
	})
	return process
}

func (c *Cluster) must(err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatal(err)
	}
}
