package testkube

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// BaseImage has bash, sh, sleep, cat, hostname, ls, id and nproc. By default it sleeps.
const BaseImage = "local.test/base:1"

// StaticPodDir is where a node's kubelet looks for static pods, as seen through [Cluster.On].
const StaticPodDir = "/run/static"

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /run/flex
staticPodPath: ` + StaticPodDir + `
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# A beat every 2 s, so that a test may shorten --node-monitor-grace-period.
nodeLeaseDurationSeconds: 8
`

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "` + BaseImage + `"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni = {bin_dir = "` + cniDir + `", conf_dir = "/run/cni.d"}
`

// furnishNode is the first process of node number $0. It stays, to reap orphans.
const furnishNode = `
run=/run/n$0; mkdir $run; mount -t tmpfs -o mode=755 none $run
mkdir $run/kube; mount --bind ` + Dir + ` $run/kube; mount --rbind $run /run` + protect + `
mount -t cgroup2 none /sys/fs/cgroup; mount -t tmpfs none /var/lib; mount -t tmpfs none /var/log; mount --make-rshared /
hostname n$0; ip link set lo up
ip link add eth0 type veth peer name v$0 netns /proc/self/fd/3; exec 3<&-
ip addr add ` + HeadAddress + `$0/24 dev eth0; ip link set eth0 up; ip route add default via ` + HeadAddress + `
mkdir /run/cni.d ` + StaticPodDir + `
echo '{"cniVersion": "0.4.0", "name": "pods", "type": "ptp",
	"ipam": {"type": "host-local", "subnet": "10.78.'$0'.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}' >/run/cni.d/pods.conf
containerd --config ` + Dir + `/containerd.toml &
while :; do sleep infinity; done
`

type node struct{ init, kubelet *daemon }

func (c *Cluster) startNodes(tb testing.TB, count int) {
	tb.Helper()
	// A cgroup that holds processes cannot pass controllers down.
	output(tb, command("bash", "-ec", `mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir init
		for pid in $(<cgroup.procs); do echo $pid >init/cgroup.procs || :; done`))
	must(tb, os.WriteFile(Dir+"/kubelet.yaml", []byte(kubeletConfig), 0o600))
	must(tb, os.WriteFile(Dir+"/containerd.toml", []byte(containerdConfig), 0o600))
	for number := 1; number <= count; number++ {
		c.startNode(tb, number)
	}
	c.BuildImage(tb, Image{Name: BaseImage, Command: []string{"sleep", "infinity"}})
	for _, name := range c.Nodes {
		await(tb, name+" to be ready", func() bool {
			reply, err := c.Request(context.Background(), http.MethodGet, "/api/v1/nodes/"+name, "")
			return err == nil && !strings.Contains(string(reply), `"taints"`)
		})
	}
	await(tb, "the authority's ConfigMap", func() bool { return c.has("/api/v1/namespaces/default/configmaps/kube-root-ca.crt") })
}

func (c *Cluster) startNode(tb testing.TB, number int) {
	tb.Helper()
	name := fmt.Sprint("n", number)
	headNetwork, err := os.Open("/proc/self/ns/net")
	must(tb, err)
	defer headNetwork.Close()
	first := command("bash", "-ec", furnishNode, strconv.Itoa(number))
	first.SysProcAttr, first.ExtraFiles = &syscall.SysProcAttr{Cloneflags: namespaces}, []*os.File{headNetwork}
	n := &node{init: startDaemon(tb, name, first)}
	c.Nodes, c.nodes[name] = append(c.Nodes, name), n
	await(tb, "containerd on "+name, func() bool {
		if n.init.ended() {
			tb.Fatalf("%s ended", name)
		}
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root/run/containerd/containerd.sock", n.init.process.Pid))
		return err == nil
	})
	output(tb, command("bash", "-ec", `ip link set v$0 master br0 up; ip route add 10.78.$0.0/24 via `+HeadAddress+`$0`, strconv.Itoa(number)))
	c.StartKubelet(tb, name)
}

// On prepares a command to run on a real node, outside any pod.
func (c *Cluster) On(name string, args ...string) *exec.Cmd {
	return command("nsenter", append([]string{"--all", "--target", strconv.Itoa(c.nodes[name].init.process.Pid)}, args...)...)
}

// StartKubelet brings a node's back after [Cluster.StopKubelet].
func (c *Cluster) StartKubelet(tb testing.TB, name string) {
	tb.Helper()
	c.nodes[name].kubelet = startDaemon(tb, name+"-kubelet",
		c.On(name, "sh", "-c", "echo $$ >/run/kubelet.pid; exec kubelet --config "+Dir+"/kubelet.yaml --kubeconfig "+Kubeconfig))
}

// StopKubelet kills a node's kubelet. Its pods run on.
func (c *Cluster) StopKubelet(tb testing.TB, name string) {
	tb.Helper()
	output(tb, c.On(name, "sh", "-c", "kill -9 $(cat /run/kubelet.pid)"))
	<-c.nodes[name].kubelet.done
}
