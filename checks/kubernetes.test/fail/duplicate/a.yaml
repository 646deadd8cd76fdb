# stepwell-expect: duplicate-resource
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
