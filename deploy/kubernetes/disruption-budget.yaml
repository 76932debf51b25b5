apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firth-service
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: firth-service
