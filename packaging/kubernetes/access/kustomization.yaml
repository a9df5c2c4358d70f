# All that the cluster needs for a controller that runs outside it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hpcpool
resources:
  - namespace.yaml
  - priorityclass.yaml
  - rbac.yaml
