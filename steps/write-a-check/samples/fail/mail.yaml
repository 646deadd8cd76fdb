name: mail
replicas: 1
