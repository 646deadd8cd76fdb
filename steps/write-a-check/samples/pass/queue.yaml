name: queue
replicas: 2
