# With one node away, every write still gets two copies.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tocsin
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tocsin
