{{/* A StatefulSet's name may have 52 characters, and the Service of its pods adds 6. */}}
{{- define "jmsg.name" -}}
{{- ternary .Release.Name (printf "%s-jmsg" .Release.Name) (contains "jmsg" .Release.Name) | replace "." "-" | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "jmsg.selector" -}}
app.kubernetes.io/name: jmsg
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "jmsg.labels" -}}
{{ include "jmsg.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The settings that have a value. A node reads tls-cert, tls_cert and TLS_CERT alike. */}}
{{- define "jmsg.settingNames" -}}
{{- range $name, $value := .Values.settings }}{{ if $value }}{{ regexReplaceAll "[-_]" (lower $name) "" }} {{ end }}{{ end -}}
{{- end -}}

{{- define "jmsg.scheme" -}}
{{- has "tlscert" (include "jmsg.settingNames" . | splitList " ") | ternary "https" "http" -}}
{{- end -}}

{{/* The content of jmsg.yaml. */}}
{{- define "jmsg.settings" -}}
{{- range $name, $value := .Values.settings -}}
  {{- $plain := regexReplaceAll "[-_]" (lower $name) "" -}}
  {{- if or (has $plain (list "amqpurl" "mysqldsn" "admintoken" "oidcclientsecret")) (and (eq $plain "consumerproxy") (contains "@" (toString $value))) -}}
    {{- fail (printf "settings.%s holds a password, and belongs in the Secret that existingSecret names" $name) -}}
  {{- else if has $plain (list "listen" "datadir" "node" "secretsdir") -}}
    {{- fail (printf "settings.%s is set by the chart" $name) -}}
  {{- end -}}
{{- end -}}
{{- $own := dict -}}
{{- if not (has "publicurl" (include "jmsg.settingNames" . | splitList " ")) -}}
  {{- $_ := set $own "public-url" (printf "%s://%s.%s.svc:%d" (include "jmsg.scheme" .) (include "jmsg.name" .) .Release.Namespace (int .Values.service.port)) -}}
{{- end -}}
{{- if or .Values.secretsDir.secret .Values.secretsDir.teams -}}
  {{- $_ := set $own "secrets-dir" "/etc/jmsg/secrets" -}}
{{- end -}}
{{- toYaml (merge $own (default dict .Values.settings)) -}}
{{- end -}}
