apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: no
      securityContext: {runAsUser: 1000}
      containers:
        - name: web
          image: registry.example:5000/web:1.2
          securityContext: {privileged: false}
          resources: {limits: {memory: 128Mi}}
        - name: proxy
          image: proxy@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
          resources: {limits: {memory: 64Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}}
