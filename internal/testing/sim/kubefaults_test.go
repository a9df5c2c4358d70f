package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// kubeFaults come beside those of the hosts, where an agent that is cut off is a dead kubelet, and maintenance is a cordon.
var kubeFaults = []fault{
	{"the API server is down", func(st *storm, _ *Host, d time.Duration) { st.Kube.Outage(d) }},
	{"a watch expires", func(st *storm, _ *Host, _ time.Duration) { st.Kube.Outage(0) }},
	{"the controller is frozen until its Lease runs out", func(st *storm, _ *Host, d time.Duration) {
		st.Freeze(10*time.Second + d/2)
		st.Kube.Outage(0)
	}},
	{"the reply to a create is lost", func(st *storm, _ *Host, _ time.Duration) { st.Kube.LoseNext++ }},
	{"the owner wins races for nodes", func(st *storm, _ *Host, _ time.Duration) { st.Kube.RaceNext += 1 + st.dice.IntN(4) }},
	{"the quota is full", func(st *storm, _ *Host, d time.Duration) {
		st.Kube.QuotaFull = true
		st.After(d, func() { st.Kube.QuotaFull = false })
	}},
	{"the image cannot be pulled", func(st *storm, _ *Host, d time.Duration) {
		st.Kube.BadImage = true
		st.After(d, func() { st.Kube.BadImage = false })
	}},
	{"a node is tainted", func(st *storm, h *Host, d time.Duration) { st.Kube.Taint(h, d) }},
	{"an autoscaler marks some nodes, and thinks again", func(st *storm, _ *Host, d time.Duration) {
		for range 4 {
			st.Kube.ScheduleMaintenance(pick(st, st.Machines.Hosts...), grow.Window{Start: st.Now, Duration: d})
		}
	}},
	{"a node is deleted", func(st *storm, h *Host, d time.Duration) { st.Kube.DeleteNode(h, d) }},
	{"a pod is preempted", func(st *storm, h *Host, d time.Duration) { st.Kube.Preempt(h, d) }},
	{"someone deletes a pod", func(st *storm, h *Host, _ time.Duration) { st.Kube.Delete(h) }},
	{"someone deletes a pod by force", func(st *storm, h *Host, _ time.Duration) { st.Kube.ForceDelete(h) }},
	{"a kubelet dies, and someone deletes its pod", func(st *storm, h *Host, d time.Duration) {
		h.CutOff()
		st.After(d, h.Recover)
		remove := pick(st, st.Kube.Delete, st.Kube.ForceDelete)
		st.After(st.within(d), func() { remove(h) })
	}},
	{"pods are slow to go", func(st *storm, _ *Host, d time.Duration) {
		st.Kube.RemovalTime = d
		st.After(d, func() { st.Kube.RemovalTime = 0 })
	}},
}
