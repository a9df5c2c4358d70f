# The pod on a borrowed node. hpcpool adds its image, arguments, size and placement.
apiVersion: v1
kind: Pod
spec:
  # The head must reach slurmd. If it can route to pods' addresses, take this out.
  hostNetwork: true
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: node
      securityContext:
        allowPrivilegeEscalation: false
        # slurmd runs as root, to start and end jobs as their users.
        capabilities:
          drop: [ALL]
          add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
      volumeMounts:
        - {name: munge, mountPath: /etc/hpcpool-munge, readOnly: true}
  # Add the file systems that jobs expect, such as /home.
  volumes:
    - name: munge
      secret: {secretName: munge, defaultMode: 0400}
