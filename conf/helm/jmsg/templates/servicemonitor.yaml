{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "jmsg.name" $ }}
  labels: {{- toYaml (merge (include "jmsg.labels" $ | fromYaml) .labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "jmsg.selector" $ | nindent 6 }}
      app.kubernetes.io/component: nodes
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ include "jmsg.scheme" $ }}
      interval: {{ .interval }}
      authorization:
        credentials:
          name: {{ required "serviceMonitor.tokenSecret must name a Secret whose key token is a viewer's" .tokenSecret | quote }}
          key: token
      {{- with .tlsConfig }}
      tlsConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
      # The alert rules expect each installation to be one job whose name starts with "jmsg".
      relabelings:
        - {action: replace, targetLabel: job, replacement: "jmsg/{{ $.Release.Namespace }}/{{ $.Release.Name }}"}
{{- end }}
{{- end }}
