apiVersion: v1
kind: Namespace
metadata:
  name: hpcpool
  labels:
    # For the nodes' hostNetwork. Without that and host paths, baseline is enough.
    pod-security.kubernetes.io/enforce: privileged
