apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: hpcpool
value: 0
preemptionPolicy: Never
description: Pods that borrow a node for hpcpool. They displace no other pod.
