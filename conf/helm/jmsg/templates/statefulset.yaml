{{- $secret := required "existingSecret must name a Secret with the keys amqp-url, mysql-dsn and admin-token" .Values.existingSecret }}
{{- $scheme := include "jmsg.scheme" . | upper }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "jmsg.name" . }}
  labels: {{- include "jmsg.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "jmsg.name" . }}-nodes
  # Nodes are equal, so none waits for another to start. An upgrade still takes one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "jmsg.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml (merge (include "jmsg.labels" . | fromYaml) .Values.podLabels) | nindent 8 }}
      annotations: {{- toYaml (merge (dict "checksum/settings" (include "jmsg.settings" . | sha256sum)) .Values.podAnnotations) | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A Service named jmsg would set JMSG_* variables, which is where a node looks for settings.
      enableServiceLinks: false
      # The sleep below, and the 45 s that a node may take to stop.
      terminationGracePeriodSeconds: 55
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "jmsg.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: jmsg
          image: "{{ required "image.repository must name your build of the Dockerfile" .Values.image.repository }}:{{ required "image.tag must be set" .Values.image.tag | toYaml | trimAll "\"" }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config=/etc/jmsg/settings/jmsg.yaml, "--listen=:7480", --data-dir=/data]
          env:
            - name: JMSG_NODE
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- range list "amqp-url" "mysql-dsn" "admin-token" }}
            - name: JMSG_{{ upper . | replace "-" "_" }}
              valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}
            {{- end }}
            {{- range list "oidc-client-secret" "consumer-proxy" }}
            - name: JMSG_{{ upper . | replace "-" "_" }}
              valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}, optional: true}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 7480}
          # An outage of the broker or the database must restart no node, so only readiness asks /readyz.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4
          lifecycle:
            # Sends keep coming until every proxy has dropped the pod.
            preStop: {sleep: {seconds: 5}}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/jmsg/settings, readOnly: true}
            {{- if .Values.secretsDir.secret }}
            - {name: secrets, mountPath: /etc/jmsg/secrets, readOnly: true}
            {{- end }}
            {{- range $i, $team := keys .Values.secretsDir.teams | sortAlpha }}
            - {name: team-{{ $i }}, mountPath: /etc/jmsg/secrets/{{ $team }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ include "jmsg.name" . }}}
        # One team's missing Secret makes its rows bad, and keeps no node from starting.
        {{- with .Values.secretsDir.secret }}
        - name: secrets
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- range $i, $team := keys .Values.secretsDir.teams | sortAlpha }}
        - name: team-{{ $i }}
          secret: {secretName: {{ get $.Values.secretsDir.teams $team | quote }}, optional: true}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
