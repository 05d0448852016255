# docs/kubernetes.md explains the chart.

image:
  # Required. No image is published: build the Dockerfile, and push it to a registry of yours.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required. A Secret with the keys amqp-url, mysql-dsn and admin-token. It may also have oidc-client-secret and consumer-proxy.
existingSecret: ""

replicas: 2

# Any other setting of a node, named as in jmsg.yaml. A change restarts the nodes, one at a time.
settings:
  log-format: json
  # Task workers outside the cluster need public-url, and so do the links in events. By default it is the Service's address.

# The Secrets whose keys are the files of secrets-dir, which ${secret:NAME} reads.
secretsDir:
  # For rows without a Team.
  secret: ""
  # For each team's rows, as in {shop: shop-webhooks}.
  teams: {}

# Each node's own volume, for its spool. It outlives the pod and the release, and must hold max-spool-bytes (1GiB).
persistence:
  size: 2Gi
  # Empty is the cluster's default.
  storageClass: ""

service:
  type: ClusterIP
  port: 7480
  annotations: {}

# It is left out for a single node, where it could only block a drain.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

# It needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  # Required if enabled. A Secret whose key "token" is a viewer's, without a team.
  tokenSecret: ""
  interval: 30s
  # For nodes that have a tls-cert.
  tlsConfig: {}
  # For the selector of your Prometheus.
  labels: {}

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

# These go into the pod as they are. Without an affinity, nodes prefer different hosts.
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
