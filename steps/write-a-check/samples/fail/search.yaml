name: search
replicas: 0
