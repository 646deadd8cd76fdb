resources: [production.yaml, ../elsewhere]
