package testkube

import (
	"testing"
)

func TestAPodOutlivesItsKubeletAndTheAPIServer(t *testing.T) {
	Run(t, Options{Kubelets: 1}, func(c *Cluster) {
		c.BuildImage(t, Image{
			Name: "local.test/placed:1", Placed: map[string]string{"/opt/nap": "/usr/bin/sleep"}, Entrypoint: []string{"/opt/nap", "infinity"},
		})
		c.Apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "local.test/placed:1"}]}}`)
		c.Kubectl(t, "wait", "pod/p", "--for=condition=Ready", "--timeout=90s")
		c.StopKubelet(t, "n1")
		c.StopAPIServer(t)
		if c.has("/readyz") {
			t.Error("the API server still answers")
		}
		c.StartAPIServer(t)
		c.StartKubelet(t, "n1")
		await(t, "the pod to answer", func() bool {
			said, _ := c.TryKubectl("exec", "p", "--", "hostname")
			return said == "p"
		})
		if restarts := c.Kubectl(t, "get", "pod/p", "-o=jsonpath={..restartCount}"); restarts != "0" {
			t.Errorf("the pod restarted %s times", restarts)
		}
	})
}
