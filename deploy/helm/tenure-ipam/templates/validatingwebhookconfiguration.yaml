---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tenure-ipam
webhooks:
- name: validation.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: v1alpha1-fields.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - globalinclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Exact
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.globalinclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.globalinclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterprefixpools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.globalinclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-globalinclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - globalinclusterprefixpools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: v1alpha1-fields.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - inclusterippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Exact
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.inclusterippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.inclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterprefixpools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.inclusterprefixpool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha2-inclusterprefixpool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - inclusterprefixpools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.infobloxinstance.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxinstance
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxinstances
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: validation.infobloxippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.infobloxippool.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-cluster-x-k8s-io-v1alpha1-infobloxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - infobloxippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: validation.netboxippool.ipam.tenure.dev
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-tenure-dev-v1alpha1-netboxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.tenure.dev
    apiVersions:
    - v1alpha1
    resources:
    - netboxippools
    operations:
    - CREATE
    - UPDATE
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: None
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || (has(object.spec) &&
      object.spec != oldObject.spec)
- name: deletion.netboxippool.ipam.tenure.dev
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /validate-ipam-tenure-dev-v1alpha1-netboxippool
      port: 443
  rules:
  - apiGroups:
    - ipam.tenure.dev
    apiVersions:
    - v1alpha1
    resources:
    - netboxippools
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
- name: protection.ipaddressclaim.ipam.cluster.x-k8s.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tenure-ipam
      namespace: {{ .Release.Namespace | quote }}
      path: /protect
      port: 443
  rules:
  - apiGroups:
    - ipam.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - ipaddressclaims
    operations:
    - DELETE
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
  timeoutSeconds: 3
