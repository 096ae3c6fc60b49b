# Apply ../bubblewrap or ../gvisor. This alone has no second wall, so its pods refuse to start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
labels:
  - pairs: { app.kubernetes.io/name: fusegate }
    includeSelectors: true
