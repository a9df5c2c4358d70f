# Not a Deployment: a state directory admits one controller, so each replica needs its own volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hpcpool
spec:
  # With more, a Lease elects the one that acts.
  replicas: 1
  # Otherwise a pod with bad settings would hold up the update that mends them.
  podManagementPolicy: Parallel
  serviceName: hpcpool
  selector:
    matchLabels: {app.kubernetes.io/name: hpcpool}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hpcpool}
    spec:
      serviceAccountName: hpcpool
      # A Service named hpcpool would otherwise add HPCPOOL_ variables.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each mount would open the API's token to the group, and hpcpool refuse it.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hpcpool
          image: hpcpool
          args: [run]
          # As variables, they also serve `kubectl exec hpcpool-0 -- hpcpool status`.
          env:
            - {name: HPCPOOL_CONFIG, value: /etc/hpcpool/hpcpool.yaml}
            - {name: HPCPOOL_STATE_DIR, value: /var/lib/hpcpool/state}
            # Many volumes have the mode 777 at their top. The check of permissions starts at HOME.
            - {name: HOME, value: /var/lib/hpcpool/state}
          # The API is on loopback, out of the kubelet's reach. Not `status --check`: a standby
          # fails that, and would stall every update.
          readinessProbe: &answers
            exec: {command: [/usr/bin/hpcpool, status]}
            periodSeconds: 10
            timeoutSeconds: 10
          livenessProbe:
            <<: *answers
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 300Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/hpcpool, readOnly: true}
            - {name: slurm-token, mountPath: /etc/hpcpool-slurm, readOnly: true}
            - {name: state, mountPath: /var/lib/hpcpool}
      volumes:
        - name: config
          configMap: {name: hpcpool}
        - name: slurm-token
          secret: {secretName: slurm-token, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
