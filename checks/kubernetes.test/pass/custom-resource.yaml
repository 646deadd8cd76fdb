apiVersion: batch.example.com/v1
kind: Job
metadata: {name: other}
spec: {template: {spec: {hostPID: true}}}
