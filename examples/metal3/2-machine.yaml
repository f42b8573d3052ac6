# What Cluster API and Metal3 would make for one machine. A file cannot know UIDs, so the owner
# references name a version that is not served: the garbage collector leaves those alone.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab}
spec: {paused: false}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: rack1-u4
  annotations: {eth0: "52:54:00:00:00:01", eth1: "52:54:00:00:00:02"}  # For want of inspected NICs.
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: node}
spec: {clusterName: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: node
  annotations: {metal3.io/BareMetalHost: rack1-u4}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v0, kind: Machine, name: node, uid: machine}]
spec: {dataTemplate: {name: workers}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataClaim
metadata:
  name: node
  labels: {cluster.x-k8s.io/cluster-name: lab}
  ownerReferences: [{apiVersion: infrastructure.cluster.x-k8s.io/v0, kind: Metal3Machine, name: node, uid: m3m}]
spec: {template: {name: workers}}
