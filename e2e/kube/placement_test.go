//go:build linux

package kube

import (
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

func residentsLeaveNodeFree(r *rig) {
	const container = `containers: [{name: agent, image: "` + testkube.BaseImage + `", resources: {requests: {cpu: 200m, memory: 64Mi}}}]`
	pinned := `nodeSelector: {kubernetes.io/hostname: ` + r.realNode + `}`
	// They stay for the node's later scenarios.
	r.create("/apis/apps/v1/namespaces/$NS/daemonsets", `{metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
		template: {metadata: {labels: {app: agent}}, spec: {`+pinned+`, `+container+`}}}}`)
	static := r.cluster.On(r.realNode, "tee", testkube.StaticPodDir+"/static.yaml")
	static.Stdin = strings.NewReader("apiVersion: v1\nkind: Pod\nmetadata: {name: static, namespace: kube-system}\nspec: {" + container + "}")
	r.must(static.Run())
	r.create(podsPath, ownersPod("guest", pinned))
	r.await("three pods on the node", func() bool {
		return len(decode[corev1.PodList](r, r.ask(http.MethodGet, "/api/v1/pods?fieldSelector=status.phase%3DRunning,spec.nodeName%3D"+r.realNode, "")).Items) == 3
	})

	p, job := r.start("run"), r.submit()
	p.WaitLine(withEvent("declined"), withReason("not-whole"))
	r.equal("pods made beside one that asks for nothing", r.pods.made(), 0)
	r.remove(podsPath + "/guest")
	r.awaitRunning(job)

	node := decode[corev1.Node](r, r.ask(http.MethodGet, nodesPath+"/"+r.realNode, ""))
	const residents, headroom = 2 * 200, 100
	asked := r.pod(podFor(r.realNode)).Spec.Containers[0].Resources.Requests
	r.equal("millicores asked for", asked.Cpu().MilliValue(), node.Status.Allocatable.Cpu().MilliValue()-residents-headroom)

	r.create(podsPath, ownersPod("latecomer", pinned))
	r.await("the latecomer to be kept off", func() bool {
		return hasCondition(new(r.pod("latecomer")), corev1.PodScheduled, corev1.ConditionFalse)
	})
	r.remove(podsPath + "/latecomer")
	r.windDown(1, job)
}

// loseNextRace lets the owner's pod reach the node just before our next one.
func (r *rig) loseNextRace(pod string) {
	r.proxy.onNextCreate(func(w http.ResponseWriter, request *http.Request) {
		if _, err := r.try(http.MethodPost, podsPath, pod); err != nil {
			r.Error(err)
		}
		r.proxy.forward.ServeHTTP(w, request)
	})
}

func neverDisplaces(r *rig) {
	r.create(classesPath, `{metadata: {name: scavenger}, value: -10}`)
	r.Cleanup(func() { r.remove(classesPath + "?fieldSelector=metadata.name%3Dscavenger") })
	node := r.addNode("a")
	r.loseNextRace(ownersPod("scavenger", "priorityClassName: scavenger, nodeName: "+node))

	// The account may not make the class that never preempts.
	p, job := r.start("run"), r.submit()
	p.WaitLine(withEvent("alert"), withReason("launch-refused"), "priorityclasses")
	r.equal("creates without the class", r.proxy.seen("POST", "/pods"), []string(nil))
	r.create(classesPath, `{metadata: {name: hpcpool}, value: 0, preemptionPolicy: Never}`)
	r.Cleanup(func() { r.remove(classesPath + "/hpcpool") })

	p.WaitLine(withReason("launch-lost"), "no longer free")
	r.wantUndisturbed("scavenger")
	r.remove(podsPath + "/scavenger")
	r.awaitRunning(job)
	r.equal("preemption policy", *r.pod(podFor(node)).Spec.PreemptionPolicy, corev1.PreemptNever)
	r.windDown(2, job)
}

func lostRaceIsNoFailure(r *rig) {
	first, second := r.addNode("a"), r.addNode("b")
	r.loseNextRace(ownersPod("winner", "nodeName: "+first))
	p := r.start("run")
	job, node := r.startJob()
	r.equal("the job's node", node, second)
	p.WaitLine(withReason("launch-lost"), first)
	r.equal("our pods", len(r.ourPods()), 1)
	r.wantUndisturbed("winner")
	r.windDown(2, job)
	r.wantAlerts(p, 0)
}

func labelsAndTaintsChoose(r *rig) {
	const fast = `{"metadata": {"labels": {"example.com/net": "fast"}}}`
	r.addNode("a")
	r.addNode("b", fast, `{"metadata": {"labels": {"kubernetes.io/os": "windows"}}}`)
	r.addNode("c", fast, taintPatch("database"))
	r.addNode("d", fast, `{"spec": {"unschedulable": true}}`)
	tolerated := r.addNode("e", fast, taintPatch("hpc"))
	p := r.start("run", "--constraint", "example.com/net=fast", "--tolerate", "hpc=yes:NoSchedule")
	first, node := r.startJob()
	r.equal("the first job's node", node, tolerated)

	second := r.submit()
	letWork(p, 3*time.Second)
	r.equal("pods made", r.pods.made(), 1)
	r.patch(nodesPath+"/$NS-c", `{"spec": {"taints": null}}`)
	r.equal("the second job's node", r.awaitRunning(second), r.namespace+"-c")
	r.windDown(2, first, second)
}

func podHasGPUsAndTemplate(r *rig) {
	r.addNode("a")
	withGPUs := r.addNode("b")
	r.patch(nodesPath+"/"+withGPUs+"/status", `{"status": {"capacity": {"nvidia.com/gpu": "4"}, "allocatable": {"nvidia.com/gpu": "4"}}}`)
	r.setTemplate(`
apiVersion: v1
kind: Pod
metadata: {labels: {team: physics}}
spec:
  volumes: [{name: keys, secret: {secretName: keys}}]
  containers:
  - {name: main, securityContext: {privileged: true}, volumeMounts: [{name: keys, mountPath: /keys}]}
  - {name: sidecar, image: sidecar, resources: {requests: {cpu: 400m}}}`)
	r.start("run", "--min-gpus", "1", "--env", "PRICE=$5")
	job, node := r.startJob()
	r.equal("the job's node", node, withGPUs)

	pod := r.pod(podFor(node))
	main, variables := pod.Spec.Containers[0], map[string]string{}
	for _, variable := range main.Env {
		variables[variable.Name] = variable.Value
	}
	r.equal("GPUs", main.Resources.Limits.Name("nvidia.com/gpu", "").Value(), int64(4))
	r.equal("cores beside the sidecar", main.Resources.Requests.Cpu().String(), "7500m")
	r.equal("variables", []string{variables["HPCPOOL_GIVEN_GPUS"], variables["HPCPOOL_HOST"], variables["PRICE"]}, []string{"4", node, "$$5"})
	r.equal("the template's parts", []any{pod.Labels["team"], *main.SecurityContext.Privileged, main.VolumeMounts[0].MountPath, len(main.VolumeMounts)},
		[]any{"physics", true, "/keys", 1})
	r.equal("protection from autoscalers",
		[]string{pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], pod.Annotations["karpenter.sh/do-not-disrupt"]}, []string{"false", "true"})
	r.windDown(1, job)
}
