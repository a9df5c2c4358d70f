// Package testkube runs a test beside a real Kubernetes cluster, in private namespaces. It needs Linux and root.
//
// Pods have no cgroups, so no limit holds. There is no kube-proxy, no DNS and no registry.
package testkube
