# For clients, and for an Ingress or a Gateway to point at.
apiVersion: v1
kind: Service
metadata:
  name: tocsin
spec:
  selector:
    app.kubernetes.io/name: tocsin
  ports:
    - name: http
      port: 80
      targetPort: http
---
# For discovery. A new node is not ready until it has found a peer, so unready ones are listed too.
apiVersion: v1
kind: Service
metadata:
  name: tocsin-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: tocsin
  ports:
    - name: peers
      port: 7701
      targetPort: peers
