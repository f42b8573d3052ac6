apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata: {name: v4}
spec: {addresses: [192.0.2.10-192.0.2.99], prefix: 24, gateway: 192.0.2.1}
---
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata: {name: v6}
spec: {addresses: ["2001:db8::10-2001:db8::99"], prefix: 64}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata: {name: workers}
spec:
  metaData:
    indexes: [{key: local-hostname, prefix: worker-}]
  networkData:
    links:
      ethernets:
        - {id: eth0, type: phy, macAddress: {fromAnnotation: {object: baremetalhost, annotation: eth0}}}
        - {id: eth1, type: phy, macAddress: {fromAnnotation: {object: baremetalhost, annotation: eth1}}}
      bonds:
        - id: bond0
          bondMode: 802.3ad
          bondXmitHashPolicy: layer3+4
          bondLinks: [eth0, eth1]
          macAddress: {fromAnnotation: {object: baremetalhost, annotation: eth0}}
          parameters: [{name: miimon, value: 100}]  # Upstream's v1beta2 CRD admits only objects as values.
      vlans:
        - {id: vlan7, vlanID: 7, vlanLink: bond0, macAddress: {fromAnnotation: {object: baremetalhost, annotation: eth0}}}
    networks:
      ipv4:
        - id: public
          link: vlan7
          fromPoolRef: &v4 {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: v4}
          routes: [{network: 0.0.0.0, gateway: {fromPoolRef: *v4}}]
      ipv6:
        - id: storage
          link: bond0
          fromPoolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: v6}
    services: {dns: [192.0.2.53]}
