# Under `tenure dev`, a simulator plays baremetal-operator: it inspects these hosts, and provisions them when asked.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: rack1-u4
  labels: {role: worker}
spec: {online: false}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: rack1-u5
  labels: {role: storage}
spec: {online: false}
