apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: widgets.example.tenure.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /validate}
    rules:
      - {apiGroups: [example.tenure.dev], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}
