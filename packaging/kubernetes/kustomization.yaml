# kubectl apply -k packaging/kubernetes. See docs/kubernetes.md, also for the two Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hpcpool
resources:
  - access
  - controller/statefulset.yaml
images:
  - name: hpcpool
    newName: registry.example/hpcpool
# Its name follows its content, so a change restarts the controller. Nodes and jobs run on.
configMapGenerator:
  - name: hpcpool
    files: [hpcpool.yaml, node/pod.yaml]
