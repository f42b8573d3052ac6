# What Cluster API would make for a cluster with one machine. A file cannot know UIDs, so the owner
# references name a version that is not served: the garbage collector leaves those alone.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab}
spec:
  infrastructureRef: {kind: Metal3Cluster, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: lab
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v0, kind: Cluster, name: lab, uid: cluster}]
spec:
  controlPlaneEndpoint: {host: 192.0.2.2, port: 6443}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: node}
spec:
  clusterName: lab
  bootstrap: {configRef: {name: node}, dataSecretName: node-bootstrap}
  infrastructureRef: {kind: Metal3Machine, name: node}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: node
  labels: {cluster.x-k8s.io/cluster-name: lab}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v0, kind: Machine, name: node, uid: machine}]
spec:
  image:
    url: http://images.example.com/node.qcow2
    checksum: http://images.example.com/node.qcow2.sha256sum
    checksumType: sha256
    diskFormat: qcow2
  hostSelector: {matchLabels: {role: worker}}
  dataTemplate: {name: workers}
