name: api
replicas: 3
