apiVersion: v1
kind: Service
metadata:
  name: {{ include "jmsg.name" . }}
  labels: {{- include "jmsg.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "jmsg.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Each node by itself, ready or not: for the StatefulSet, and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "jmsg.name" . }}-nodes
  labels:
    {{- include "jmsg.labels" . | nindent 4 }}
    app.kubernetes.io/component: nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "jmsg.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 7480, targetPort: http}
