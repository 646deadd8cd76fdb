# stepwell-expect: image-tag, resource-limits, root
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: backup
              image: registry.example:5000/backup
              securityContext: {runAsUser: 0}
