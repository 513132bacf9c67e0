# Kafka elects one of these as the learner. The other stands by with a copy of the model.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-nb-learner
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: learner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: learner}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: learner}
      containers:
        - name: stream-nb
          args: [run, --config, /etc/stream-nb/settings.toml, --role, learner]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-nb-learner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: learner}
