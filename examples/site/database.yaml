apiVersion: examples.keelson.dev/v1
kind: Database
metadata:
  name: sessions
spec:
  memoryMiB: 128
