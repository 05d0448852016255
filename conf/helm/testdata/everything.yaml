image: {tag: 20270101}
imagePullSecrets: [{name: registry}]
replicas: 3
settings:
  max-spool-bytes: 4294967296
  retention: 72h
  callback-hosts: [a.example, b.example]
  migrate: true
secretsDir:
  secret: hooks
  teams: {shop: shop-hooks, data_science: science-hooks}
persistence: {size: 5Gi, storageClass: fast}
service: {type: LoadBalancer, port: 80, annotations: {a: b}}
disruptionBudget: {maxUnavailable: 34%}
serviceMonitor: {enabled: true, tokenSecret: prometheus, labels: {release: monitoring}, tlsConfig: {serverName: jmsg}}
podAnnotations: {a: b}
podLabels: {team: platform}
nodeSelector: {disk: ssd}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
extraEnv: [{name: OTEL_SERVICE_NAME, value: jmsg}]
extraVolumes: [{name: authority, configMap: {name: authority}}]
extraVolumeMounts: [{name: authority, mountPath: /etc/authority}]
