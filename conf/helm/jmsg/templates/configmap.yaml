apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "jmsg.name" . }}
  labels: {{- include "jmsg.labels" . | nindent 4 }}
data:
  jmsg.yaml: |
    {{- include "jmsg.settings" . | nindent 4 }}
