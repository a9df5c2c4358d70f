package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// deployOverlay makes up for what the cluster lacks: kube-proxy, a registry and a storage class.
const deployOverlay = `resources: [base, volumes.yaml]
replicas: [{name: hpcpool, count: 2}]
images: [{name: registry.example/hpcpool, newName: local.test/hpcpool, newTag: "1"}]
patches:
  - patch: |
      {apiVersion: v1, kind: Namespace, metadata: {name: hpcpool, labels: {pod-security.kubernetes.io/enforce: baseline}}}
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: hpcpool, namespace: hpcpool}
      spec: {template: {spec: {containers: [{name: hpcpool, env: [
        {name: KUBERNETES_SERVICE_HOST, value: ` + testkube.HeadAddress + `}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]}]}}}
`

// deployVolume is on n1, which leaves n2 free.
const deployVolume = `---
apiVersion: v1
kind: PersistentVolume
metadata: {name: state-%[1]d}
spec:
  %[2]s: {path: /var/lib/state-%[1]d}
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: hpcpool, name: state-hpcpool-%[1]d}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}
`

var replicas = []string{"hpcpool-0", "hpcpool-1"}

// deploy follows the guide, with two replicas, and with nodes that have pods' addresses.
func (s slurmSite) deploy() {
	s.buildControllerImage()
	s.t.Cleanup(func() {
		if s.t.Failed() {
			pods, _ := s.TryKubectl("describe", "--namespace=hpcpool", "pods")
			logs, _ := s.TryKubectl("logs", "--namespace=hpcpool", "--selector=app.kubernetes.io/name=hpcpool", "--prefix", "--tail=30")
			s.t.Logf("%s\n%s", pods, logs)
		}
	})
	s.kubectl("apply", "-k", s.writeOverlay(s.startProxy()))
	s.awaitReplicas()
	const restrict = "pod-security.kubernetes.io/enforce=restricted"
	if said, err := s.TryKubectl("label", "--dry-run=server", "--overwrite", "namespace/hpcpool", restrict); err != nil || strings.Contains(said, "Warning") {
		s.t.Errorf("the controller's pods are not restricted (%v): %s", err, said)
	}
	s.wantHealthyDoctor()

	active := s.awaitActive()
	standby := replicas[1-slices.Index(replicas, active)]
	id := s.submit("until [ -e gate ]; do sleep 0.1; done; srun hostname", "--chdir=/tmp", "--output=/dev/null", "--error=/dev/null")
	s.awaitJob(id, "RUNNING")
	pods := s.nodePods()
	testbin.Await(s.t, standby+" to say that it stands by", func() bool {
		return strings.Contains(s.kubectl("exec", standby, "--", "hpcpool", "status"), "stands by")
	})
	if log := s.kubectl("logs", standby); strings.Contains(log, `"N2"`) {
		s.t.Errorf("%s should only stand by, but logged:\n%s", standby, log)
	}

	// Each mounts its volume again, and must accept what it left there.
	for _, replica := range []string{active, standby} {
		s.kubectl("delete", "pod", replica)
		s.awaitReplicas()
		s.awaitActive()
	}
	if now := s.nodePods(); len(pods) != 1 || !slices.Equal(now, pods) {
		s.t.Fatalf("the job's pods %q became %q, want the same one", pods, now)
	}
	s.kubectl("exec", "hpcpool-slurm-burst-n2", "--", "sh", "-c", ": >/tmp/gate")
	s.awaitJob(id, "COMPLETED")
	s.awaitReturn()
}

// buildControllerImage adds scontrol and its files to those of the Dockerfile, since Slurm here is 22.05.
func (s slurmSite) buildControllerImage() {
	s.BuildImage(s.t, testkube.Image{
		Name: "local.test/hpcpool:1", Entrypoint: []string{"/usr/bin/hpcpool"}, User: "65532:65532",
		Files: append(s.glob("/usr/lib/*/slurm-wlm"), testneed.Program(s.t, slurmlab.Install, "scontrol")),
		Placed: map[string]string{
			"/usr/bin/hpcpool": s.Program, "/etc/ssl/certs/ca-certificates.crt": testkube.CertFile,
			"/etc/passwd": shipped + "/controller/passwd", "/etc/group": shipped + "/controller/group",
			"/etc/slurm/slurm.conf": slurmlab.Dir + "/slurm.conf",
		},
	})
}

// startProxy puts HTTPS in front of slurmrestd's socket.
func (s slurmSite) startProxy() (address string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(slurmlab.URL, "unix://"))
	}}
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", testkube.HeadAddress+":0")
	s.must(err)
	server := &http.Server{Handler: proxy, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.ServeTLS(listener, testkube.CertFile, testkube.KeyFile) }() // Its failure shows as a head that is down.
	s.t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func (s slurmSite) writeOverlay(headAddress string) (dir string) {
	dir = s.t.TempDir()
	s.must(os.CopyFS(dir+"/base", os.DirFS(shipped)))
	write := func(path, text string) { s.must(os.WriteFile(dir+"/"+path, []byte(text), 0o600)) }
	edit := func(path string, pairs ...string) {
		write(path, strings.NewReplacer(pairs...).Replace(s.read(dir+"/"+path)))
	}
	edit("base/hpcpool.yaml", "head.example:6820", headAddress, "head.example", testkube.HeadAddress,
		"registry.example/hpcpool-slurm-node", slurmNodeImage, "max_nodes: 2", "max_nodes: 2\nidle_timeout: 1s\nsettle_time: 1s")
	edit("base/node/pod.yaml", "hostNetwork: true", "")
	write("kustomization.yaml", deployOverlay)

	// One is open to all, as local provisioners make them. The kubelet gives the other to the pod's fsGroup, like a disk.
	write("volumes.yaml", fmt.Sprintf(deployVolume, 0, "hostPath")+fmt.Sprintf(deployVolume, 1, "local"))
	s.must(s.On("n1", "sh", "-ec", "mkdir -m 777 /var/lib/state-0; mkdir -m 755 /var/lib/state-1").Run())
	return dir
}

func (s slurmSite) awaitReplicas() {
	s.t.Helper()
	testbin.Await(s.t, "two ready controllers", func() bool {
		reply, err := s.Request(s.t.Context(), http.MethodGet, "/api/v1/namespaces/hpcpool/pods?labelSelector=app.kubernetes.io/name%3Dhpcpool", "")
		s.must(err)
		if strings.Contains(string(reply), `"restartCount":1`) {
			s.t.Fatal("a controller has crashed")
		}
		return strings.Count(string(reply), `"ready":true`) == len(replicas)
	})
}

// awaitActive returns the one replica that is fit to borrow.
func (s slurmSite) awaitActive() string {
	s.t.Helper()
	var active []string
	testbin.Await(s.t, "an active controller", func() bool {
		active = slices.DeleteFunc(slices.Clone(replicas), func(pod string) bool {
			_, err := s.TryKubectl("exec", "--namespace=hpcpool", pod, "--", "hpcpool", "status", "--check")
			return err != nil
		})
		return len(active) > 0
	})
	if len(active) > 1 {
		s.t.Fatalf("%q are both active", active)
	}
	return active[0]
}

func (s slurmSite) wantHealthyDoctor() {
	s.t.Helper()
	type finding struct{ Check, Outcome string }
	var report struct{ Findings []finding }
	said := s.kubectl("exec", replicas[0], "--", "hpcpool", "doctor", "--json")
	s.must(json.Unmarshal([]byte(said), &report))
	for _, check := range []string{"kube-api", "kube-rights", "kube-admission", "kube-nodes"} {
		if !slices.Contains(report.Findings, finding{check, "ok"}) {
			s.t.Errorf("doctor did not pass %s:\n%s", check, said)
		}
	}
}
