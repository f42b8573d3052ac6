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
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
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
        - --webhook-port=9443
        - --webhook-service=tenure-ipam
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
          containerPort: 9443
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
      volumes:
      - name: tmp
        emptyDir:
          sizeLimit: 64Mi
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
