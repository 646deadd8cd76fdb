name: cache
replicas: 1
