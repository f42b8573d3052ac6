apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: numbers}
webhooks:
  - name: default.numbers.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /default}
    rules: [{apiGroups: [numbers.example.com], apiVersions: [v1], resources: [books], operations: [CREATE, UPDATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: numbers}
webhooks:
  - name: validate.numbers.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /validate}
    rules: [{apiGroups: [numbers.example.com], apiVersions: [v1], resources: [books], operations: [DELETE]}]
