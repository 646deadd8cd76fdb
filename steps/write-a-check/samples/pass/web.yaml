name: web
replicas: 2
