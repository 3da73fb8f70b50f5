apiVersion: v1
kind: ConfigMap
metadata:
  name: site
data:
  url: https://www.${keelson.domain}/
