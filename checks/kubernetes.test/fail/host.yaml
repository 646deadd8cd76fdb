# stepwell-expect: host-namespace, host-path
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    spec:
      hostPID: true
      volumes:
        - {name: logs, hostPath: {path: /var/log}}
