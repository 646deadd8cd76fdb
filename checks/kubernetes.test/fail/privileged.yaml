# stepwell-expect: privileged
apiVersion: v1
kind: Pod
metadata: {name: debug}
spec:
  initContainers:
    - name: setup
      image: busybox:1.37
      securityContext: {privileged: yes}
