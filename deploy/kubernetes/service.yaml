# Only for finding the processes' metrics, those that are still restoring included.
apiVersion: v1
kind: Service
metadata:
  name: stream-nb
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8000, targetPort: http}
