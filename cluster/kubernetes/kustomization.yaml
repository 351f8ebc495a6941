# kubectl apply --kustomize cluster/kubernetes. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - services.yaml
  - statefulset.yaml
  - disruption-budget.yaml
images:
  - name: tocsin
    newName: registry.example.com/tocsin
    newTag: 1.0.0
