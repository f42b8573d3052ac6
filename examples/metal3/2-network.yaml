apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata: {name: v4}
spec:
  namePrefix: v4
  pools: [{start: 192.0.2.10, end: 192.0.2.99}]
  prefix: 24
  gateway: 192.0.2.1
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata: {name: v6}
spec:
  namePrefix: v6
  pools: [{start: "2001:db8::10", end: "2001:db8::99"}]
  prefix: 64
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
        - {id: eth0, type: phy, macAddress: {fromHostInterface: eth0}}
        - {id: eth1, type: phy, macAddress: {fromHostInterface: eth1}}
      bonds:
        - id: bond0
          bondMode: 802.3ad
          bondXmitHashPolicy: layer3+4
          bondLinks: [eth0, eth1]
          macAddress: {fromHostInterface: eth0}
          parameters: [{name: miimon, value: 100}]  # Upstream's v1beta2 CRD admits only objects as values.
      vlans:
        - {id: vlan7, vlanID: 7, vlanLink: bond0, macAddress: {fromHostInterface: eth0}}
    networks:
      ipv4:
        - id: public
          link: vlan7
          ipAddressFromIPPool: v4
          routes: [{network: 0.0.0.0, gateway: {fromIPPool: v4}}]
      ipv6:
        - id: storage
          link: bond0
          ipAddressFromIPPool: v6
    services: {dns: [192.0.2.53]}
