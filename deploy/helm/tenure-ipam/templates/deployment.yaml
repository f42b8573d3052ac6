---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure-ipam
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: tenure-ipam
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/instance: tenure-ipam
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tenure
        app.kubernetes.io/instance: tenure-ipam
    spec:
      serviceAccountName: tenure-ipam
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      hostNetwork: {{ .Values.hostNetwork }}
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: {{ toJson .Values.nodeSelector }}
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tenure
            app.kubernetes.io/instance: tenure-ipam
      containers:
      - name: manager
        image: {{ .Values.image | quote }}
        args:
        - run
        - ipam
        - --leader-elect
        - --webhook-port={{ .Values.webhookPort }}
        - --webhook-service=tenure-ipam
        - --refuse-deletes
        {{- range .Values.extraArgs }}
        - {{ toJson . }}
        {{- end }}
        env:
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        {{- range .Values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - name: metrics
          containerPort: 8080
        - name: health
          containerPort: 8081
        - name: webhooks
          containerPort: {{ .Values.webhookPort }}
        startupProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
          periodSeconds: 20
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          timeoutSeconds: 5
          periodSeconds: 5
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        lifecycle:
          preStop:
            sleep:
              seconds: 5
      volumes:
      - name: tmp
        emptyDir:
          sizeLimit: 64Mi
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
