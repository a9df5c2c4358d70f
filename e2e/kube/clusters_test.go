//go:build linux

package kube

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// A cluster is costly to start, so the scenarios share two. Each has its own namespace, head and nodes.

type scenario struct {
	name string
	run  func(*rig)
}

func (s scenario) runIn(t *testing.T, c *testkube.Cluster) {
	t.Helper()
	t.Run(s.name, func(t *testing.T) { s.run(newRig(t, c)) })
}

// madeUpNodes leaves out the controller that would find such nodes dead.
var madeUpNodes = testkube.Options{
	Controllers: true, Program: true,
	ControllerFlags: []string{"--controllers=serviceaccount,resourcequota,disruption,garbagecollector,podgc", "--kube-api-qps=200"},
}

func TestWithStandInKubelets(t *testing.T) {
	t.Parallel()
	testkube.Run(t, madeUpNodes, func(c *testkube.Cluster) {
		// The first needs a cluster with no other node, and the second has a class that would bear on every pod.
		t.Run("contract", func(t *testing.T) { keepsTheContract(t, c) })
		scenario{"a pod of negative priority is never displaced", neverDisplaces}.runIn(t, c)

		for _, s := range []scenario{
			{"labels and taints choose the nodes", labelsAndTaintsChoose},
			{"the pod has the GPUs and the template", podHasGPUsAndTemplate},
			{"a lost race is no failure", lostRaceIsNoFailure},
			{"a warm node gives way to the owner's pod", warmNodeGivesWay},
			{"a warm node goes when the headroom does", warmNodeFollowsHeadroom},
			{"a cordon drains", wantedBack(`{"spec": {"unschedulable": true}}`)},
			{"Cluster Autoscaler's taint drains", wantedBack(taintPatch("ToBeDeletedByClusterAutoscaler"))},
			{"Karpenter's taint drains", wantedBack(taintPatch("karpenter.sh/disrupted"))},
			{"a preempted pod is replaced", replacedAfter(preemption)},
			{"a force-deleted pod is replaced", forceDeletedIsReplaced},
			{"a deleted node is replaced", replacedAfter(nodeDeletion)},
			{"a dead machine is replaced", deadMachineIsReplaced},
			{"a quota is reported once", quotaIsReported},
			{"Pod Security is reported once", podSecurityIsReported},
			{"a missing right is reported once", missingRightIsReported},
			{"a lost reply makes no second pod", lostReply},
			{"a create that lands late is not leaked", lateCreate},
			{"a restart keeps its pod", restartKeepsPod},
			{"a lost state adopts its pod", lostStateAdopts},
			{"an expired watch misses nothing", expiredWatch},
			{"two controllers never act at once", twoControllers},
			{"a frozen controller wakes up as a standby", frozenController},
			{"nothing is asked at rest", nothingAtRest},
			{"doctor", doctorFinds},
			{"a dry run writes nothing", dryRunWritesNothing},
			{"a teardown leaves nothing", teardownLeavesNothing},
		} {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(newRig(t, c))
			})
		}
	})
}

func TestWithRealKubelets(t *testing.T) {
	t.Parallel()
	options := testkube.Options{Kubelets: 2, Program: true, ControllerFlags: []string{"--node-monitor-grace-period=15s", "--node-monitor-period=1s"}}
	testkube.Run(t, options, func(c *testkube.Cluster) {
		t.Run("side by side", func(t *testing.T) {
			for node, scenarios := range map[string][]scenario{
				"n1": {
					{"only DaemonSet and static pods leave a node free", residentsLeaveNodeFree},
					{"a drain waits for the job", drainWaitsForJob},
					{"a failed setup shows the end of its log", failedSetupShowsLog},
					{"an image that cannot be pulled is reported once", badImageIsReported},
				},
				"n2": {
					{"a missing Secret is reported once", missingSecretIsReported},
					{"a dead kubelet costs no job", deadKubeletCostsNoJob},
				},
			} {
				t.Run(node, func(t *testing.T) {
					t.Parallel()
					for _, s := range scenarios {
						t.Run(s.name, func(t *testing.T) { s.run(newRig(t, c).on(node)) })
					}
				})
			}
		})
		t.Run("jobs run on with the API server down", func(t *testing.T) { apiServerDown(newRig(t, c).on("n2")) })
	})
}
