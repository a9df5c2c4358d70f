//go:build linux

package kube

import (
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// wantReportedOnce sees a launch refused twice with one alert that has the phrases, and the job run after the mend.
func (r *rig) wantReportedOnce(mend func(), phrases ...string) {
	r.Helper()
	p, job := r.start("run"), r.submit()
	p.WaitLine(append(phrases, withEvent("alert"), withReason("launch-refused"))...)
	p.WaitLines(2, withState("closing"), withReason("launch-lost"))
	mend()
	r.awaitRunning(job)
	p.WaitLine(withEvent("cleared"), withReason("launch-refused"))
	r.finish(job)
	r.awaitNothingLeft()
	r.wantAlerts(p, 1)
}

// disconnections come when a busy machine stalls the API server, whatever the test.
func disconnections(p *testbin.Process) int {
	return len(p.Lines(withEvent("alert"), withReason("mesos-disconnected")))
}

// wantAlerts counts all but the disconnections, and wants no machine to be blamed.
func (r *rig) wantAlerts(p *testbin.Process, count int) {
	r.Helper()
	alerts := slices.DeleteFunc(p.Lines(withEvent("alert")), func(line string) bool { return strings.Contains(line, withReason("mesos-disconnected")) })
	if len(alerts) != count {
		r.Errorf("the alerts are %q, want %d", alerts, count)
	}
	r.wantNoLine(p, withReason("quarantined"))
}

const quotaPath = namespacePath + "/resourcequotas"

// limitPods returns once the quota holds.
func (r *rig) limitPods(count string) {
	r.Helper()
	r.create(quotaPath, `{metadata: {name: few}, spec: {hard: {pods: `+count+`}}}`)
	r.await("the quota to be computed", func() bool {
		return len(decode[corev1.ResourceQuota](r, r.ask(http.MethodGet, quotaPath+"/few", "")).Status.Used) > 0
	})
}

func quotaIsReported(r *rig) {
	r.addNode("a")
	r.addNode("b")
	r.limitPods("0")
	r.wantReportedOnce(func() { r.remove(quotaPath + "/few") }, "exceeded quota", "raise the namespace's ResourceQuota")
}

func (r *rig) enforce(level string) {
	r.Helper()
	r.patch(namespacePath, `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "`+level+`"}}}`)
}

func podSecurityIsReported(r *rig) {
	r.addNode("a")
	r.enforce("baseline")
	r.setTemplate(`spec: {hostNetwork: true}`)
	r.wantReportedOnce(func() { r.enforce("privileged") }, "violates PodSecurity", "pod-security.kubernetes.io/enforce")
}

func missingRightIsReported(r *rig) {
	r.addNode("a")
	r.grant("get, delete")
	r.wantReportedOnce(func() { r.grant("create, get, delete") }, "cannot create resource", "hpcpool doctor")
}

func badImageIsReported(r *rig) {
	// Nothing listens there, on the node's own loopback.
	const image = "127.0.0.1:1/late:1"
	r.set("--image", image)
	r.wantReportedOnce(func() { r.cluster.BuildImage(r, testkube.Image{Name: image}) }, image, "cannot be pulled", "correct --image")
}

func missingSecretIsReported(r *rig) {
	r.setTemplate(`spec: {volumes: [{name: keys, secret: {secretName: keys}}],
  containers: [{volumeMounts: [{name: keys, mountPath: /keys}], ` + waitingSetup + `}]}`)
	r.wantReportedOnce(func() { r.create(namespacePath+"/secrets", `metadata: {name: keys}`) }, `secret \"keys\" not found`, "create it")
}

func failedSetupShowsLog(r *rig) {
	r.setTemplate(`spec: {containers: [{command: [bash, -c, "printf 'step %s\\n' {1..200}; echo no licence; exit 3"]}]}`)
	r.pods.joinsNone.Store(true)
	p := r.start("run")
	r.submit()
	p.WaitLine(withReason("setup-failed"), "status 3", "step 200", "no licence")
	p.WaitLine(withReason("quarantined"), "no licence")
	r.windDown(1)
}
