apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fusegate
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: fusegate }
