apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [learner.yaml, scorer.yaml, service.yaml]

patches:
  - path: pod.yaml
    target: {kind: Deployment}

labels:
  - pairs: {app.kubernetes.io/name: stream-nb}
    includeSelectors: true

# Build the Dockerfile, push it, and give its place as newName.
images:
  - {name: stream-nb, newTag: 0.1.0}

configMapGenerator:
  - name: stream-nb
    files: [settings.toml]
