package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// kubeFaults come beside those of the hosts, where an agent that is cut off is a dead kubelet, and maintenance is a cordon.
var kubeFaults = []fault{
	{"the API server is down", func(tr *trial, _ *Host, d time.Duration) { tr.Kube.Outage(d) }},
	{"a watch expires", func(tr *trial, _ *Host, _ time.Duration) { tr.Kube.Outage(0) }},
	{"the controller is frozen until its Lease runs out", func(tr *trial, _ *Host, d time.Duration) {
		tr.Freeze(10*time.Second + d/2)
		tr.Kube.Outage(0)
	}},
	{"the reply to a create is lost", func(tr *trial, _ *Host, _ time.Duration) { tr.Kube.LoseNext++ }},
	{"the owner wins races for nodes", func(tr *trial, _ *Host, _ time.Duration) { tr.Kube.RaceNext += 1 + tr.random.IntN(4) }},
	{"the quota is full", func(tr *trial, _ *Host, d time.Duration) {
		tr.Kube.QuotaFull = true
		tr.After(d, func() { tr.Kube.QuotaFull = false })
	}},
	{"the image cannot be pulled", func(tr *trial, _ *Host, d time.Duration) {
		tr.Kube.BadImage = true
		tr.After(d, func() { tr.Kube.BadImage = false })
	}},
	{"a node is tainted", func(tr *trial, h *Host, d time.Duration) { tr.Kube.Taint(h, d) }},
	{"an autoscaler marks some nodes, and thinks again", func(tr *trial, _ *Host, d time.Duration) {
		for range 4 {
			tr.Kube.ScheduleMaintenance(pick(tr, tr.Machines.Hosts...), grow.Window{Start: tr.Now, Duration: d})
		}
	}},
	{"a node is deleted", func(tr *trial, h *Host, d time.Duration) { tr.Kube.DeleteNode(h, d) }},
	{"a pod is preempted", func(tr *trial, h *Host, d time.Duration) { tr.Kube.Preempt(h, d) }},
	{"someone deletes a pod", func(tr *trial, h *Host, _ time.Duration) { tr.Kube.Delete(h) }},
	{"someone deletes a pod by force", func(tr *trial, h *Host, _ time.Duration) { tr.Kube.ForceDelete(h) }},
	{"a kubelet dies, and someone deletes its pod", func(tr *trial, h *Host, d time.Duration) {
		h.CutOff()
		tr.After(d, h.Recover)
		remove := pick(tr, tr.Kube.Delete, tr.Kube.ForceDelete)
		tr.After(tr.within(d), func() { remove(h) })
	}},
	{"pods are slow to go", func(tr *trial, _ *Host, d time.Duration) {
		tr.Kube.RemovalTime = d
		tr.After(d, func() { tr.Kube.RemovalTime = 0 })
	}},
}
