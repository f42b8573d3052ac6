image: tenure:latest
replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 1Gi
extraArgs: []
extraEnv: []
imagePullSecrets: []
tolerations: []
nodeSelector:
  kubernetes.io/os: linux
serviceAccountAnnotations: {}
webhookPort: 9443
hostNetwork: false
