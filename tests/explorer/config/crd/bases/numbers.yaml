apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: books.numbers.example.com}
spec:
  group: numbers.example.com
  scope: Cluster
  names: {kind: Book, plural: books}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: slips.numbers.example.com}
spec:
  group: numbers.example.com
  scope: Namespaced
  names: {kind: Slip, plural: slips}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
