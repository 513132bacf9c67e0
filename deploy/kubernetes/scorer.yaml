# Scorers share the event topics' partitions (topics.partitions, 4); any more would stand idle.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-nb-scorer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: scorer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scorer}
    spec:
      containers:
        - name: stream-nb
          args: [run, --config, /etc/stream-nb/settings.toml, --role, scorer]
