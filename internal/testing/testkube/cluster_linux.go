package testkube

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
)

// The cluster's fixed places. They are the same for every cluster, since each has its own /run and network.
const (
	// Dir is seen by the test and by every node, and goes with the namespaces.
	Dir = "/run/kube"
	// Kubeconfig is the administrator's. KUBECONFIG names it.
	Kubeconfig = Dir + "/kubeconfig"
	// HeadAddress is the test's own, under the host name "head". Nodes and pods can reach it.
	HeadAddress = "10.77.0.1"
	// Server is the API server's URL.
	Server = "https://" + HeadAddress + ":6443"
	// CertFile is the API server's. It is its own authority, and also names 127.0.0.1.
	CertFile = Dir + "/cert"
	// KeyFile has that certificate's key.
	KeyFile = Dir + "/key"
)

// Options say what runs beside etcd, the API server and the scheduler.
type Options struct {
	// Kubelets is the number of real nodes, up to 9. They are named n1, n2 and so on, and have [BaseImage].
	Kubelets int
	// Controllers starts the controller manager, as any kubelet does. Without it no quota or
	// budget is computed, and a new namespace gets no service account.
	Controllers bool
	// ControllerFlags and SchedulerFlags are added to those programs' own.
	ControllerFlags, SchedulerFlags []string
	// Program builds hpcpool for [Cluster.Program]. TestMain must then call [Main].
	Program bool
}

func (o Options) controllers() bool { return o.Controllers || o.Kubelets > 0 }

// Cluster is a running one. Its methods end the test that they are given if they fail.
type Cluster struct {
	// Program is the path of hpcpool.
	Program string
	// Nodes are the names of the real nodes.
	Nodes []string
	// Token is the administrator's.
	Token string
	// Client trusts the API server, and adds no token.
	Client *http.Client

	apiServer *daemon
	nodes     map[string]*node
}

// protect makes kernel settings read-only but for the network's, and shows only our own cgroup.
// A kubelet exits unless six settings have its values, so it is shown plain files that hold them.
const protect = `
mount -t proc none /proc
mount --bind /proc/sys /proc/sys; mount --bind /proc/sys/net /proc/sys/net; mount -o remount,bind,ro /proc/sys
mount -t sysfs -o ro none /sys
for s in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1} kernel/keys/root_max{keys=1000000,bytes=25000000}; do
	echo "${s#*=}" >"/run/${s##*/}"; mount --bind "/run/${s##*/}" "/proc/sys/${s%=*}"
done
`

const furnishHead = `
mount -t tmpfs -o mode=755 none /run; mkdir -m 755 ` + Dir + `; mkdir -m 1777 ` + Dir + `/tmp` + protect + `
ip link set lo up; ip link add br0 type bridge; ip addr add ` + HeadAddress + `/24 dev br0; ip link set br0 up
echo 1 >/proc/sys/net/ipv4/ip_forward
{ echo 127.0.0.1 localhost; echo ` + HeadAddress + ` head; for i in {1..9}; do echo "` + HeadAddress + `$i n$i"; done; } >/run/hosts
chmod 644 /run/hosts; mount --bind /run/hosts /etc/hosts
[ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf
`

func start(tb testing.TB, o Options) *Cluster {
	tb.Helper()
	// This comes first, or the mounts below would show on the host.
	must(tb, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	must(tb, syscall.Sethostname([]byte("head")))
	output(tb, command("bash", "-ec", furnishHead))
	for name, value := range map[string]string{"TMPDIR": Dir + "/tmp", "KUBECONFIG": Kubeconfig, "KUBECACHEDIR": Dir + "/cache"} {
		must(tb, os.Setenv(name, value)) //nolint:usetesting // Setenv would forbid parallel subtests, and the process is this test's alone.
	}
	tb.Cleanup(func() { showLogs(tb) })

	c := &Cluster{Program: os.Getenv(programVariable), nodes: map[string]*node{}}
	c.makeCredentials(tb)
	startDaemon(tb, "etcd", command("etcd", "--data-dir", "/run/etcd"))
	c.StartAPIServer(tb)
	client := []string{"--kubeconfig", Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	startDaemon(tb, "scheduler", command("kube-scheduler", append(client, o.SchedulerFlags...)...))
	if !o.controllers() {
		await(tb, "the default namespace", func() bool { return c.has("/api/v1/namespaces/default") })
		c.Kubectl(tb, "create", "serviceaccount", "default")
		return c
	}
	client = append(client, "--root-ca-file", CertFile, "--service-account-private-key-file", KeyFile, "--flex-volume-plugin-dir", "/run/flex")
	startDaemon(tb, "controllers", command("kube-controller-manager", append(client, o.ControllerFlags...)...))
	if o.Kubelets > 0 {
		c.startNodes(tb, o.Kubelets)
	}
	await(tb, "the default service account", func() bool { return c.has("/api/v1/namespaces/default/serviceaccounts/default") })
	return c
}

// StartAPIServer brings it back, with its data, after [Cluster.StopAPIServer].
func (c *Cluster) StartAPIServer(tb testing.TB) {
	tb.Helper()
	c.apiServer = startDaemon(tb, "apiserver", command("kube-apiserver", strings.Fields(fmt.Sprintf(`
		--etcd-servers http://127.0.0.1:2379 --advertise-address %s --allow-privileged
		--tls-cert-file %s --tls-private-key-file %[3]s --token-auth-file %s --authorization-mode RBAC
		--service-account-key-file %[3]s --service-account-signing-key-file %[3]s --service-account-issuer test
		--service-cluster-ip-range 10.79.0.0/24 --kubelet-preferred-address-types InternalIP`,
		HeadAddress, CertFile, KeyFile, tokenFile))...))
	await(tb, "the API server", func() bool {
		if c.apiServer.ended() {
			tb.Fatal("the API server ended")
		}
		return c.has("/readyz")
	})
}

// StopAPIServer kills it.
func (c *Cluster) StopAPIServer(tb testing.TB) {
	tb.Helper()
	must(tb, c.apiServer.process.Kill())
	<-c.apiServer.done
}
