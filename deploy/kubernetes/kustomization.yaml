# Name the image that you built from deploy/Dockerfile, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [hub.yaml, web.yaml]
images:
  - {name: viewtally, newName: registry.example.com/viewtally, newTag: latest}
