# stepwell-expect: image-tag, root
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      securityContext: {runAsUser: 0}
      containers:
        - {name: web, image: "nginx:latest", resources: {limits: {memory: 64Mi}}}
