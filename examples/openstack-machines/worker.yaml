# A worker for the cluster in examples/openstack, with a floating IP from a pool:
#   tenure dev openstack -f secret.yaml -f examples/openstack -f examples/openstack-machines
# Cluster API would make the Secret and the Machine. The flavor and the image are the lab's.
apiVersion: v1
kind: Secret
metadata:
  name: worker-bootstrap
stringData:
  value: "#cloud-config"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: worker
  labels:
    cluster.x-k8s.io/cluster-name: web
spec:
  clusterName: web
  bootstrap:
    dataSecretName: worker-bootstrap
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachine, name: worker}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: OpenStackFloatingIPPool
metadata:
  name: public
spec:
  identityRef: {name: openstack, cloudName: lab}
  reclaimPolicy: Delete
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachine
metadata:
  name: worker
  annotations:
    tenure.dev/machine: worker  # In place of the owner reference that Cluster API would set.
spec:
  flavor:
    filter: {name: small}
  image:
    filter: {name: node}
  rootVolume:
    sizeGiB: 20
  floatingIPPoolRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackFloatingIPPool, name: public}
