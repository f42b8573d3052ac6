"""Changes to an OpenStackCluster's spec. Each case is a spec, a merge patch and, if refused, the field."""

from tests.support.openstack.clusters import BALANCED, MANAGED

NETWORK, FIRST, SECOND = (f"5f1d0c6e-0000-4000-8000-00000000000{n}" for n in range(3))
STATUS = {
    "network": {"id": NETWORK, "name": "n", "subnets": [{"id": FIRST}, {"id": SECOND}]},
    "apiServerManagedLoadBalancer": {"id": "lb", "name": "lb", "ip": "198.18.0.9", "internalIP": "10.6.0.9"},
}

_FILTER = {"filter": {"name": "n"}}
_FILTERED = {"network": _FILTER, "subnets": [_FILTER, _FILTER]}
_PRIVATE = MANAGED | {"apiServer": {"enableFloatingIP": False}}
_SET = MANAGED | {"apiServer": {"enableFloatingIP": False, "fixedIP": "10.6.0.9", "port": 443}}
_HOST = {"controlPlaneEndpoint": {"host": "a", "port": 1}}
_RULES = {"workerNodesSecurityGroupRules": [{"name": "a", "direction": "ingress"}]}


def _balancer(**settings):
    return {"apiServer": {"managedLoadBalancer": settings}}


ALLOWED = [
    (MANAGED, {"identityRef": {"type": "ClusterIdentity", "name": "other", "cloudName": "other"}}),
    (MANAGED, {"primarySubnet": _FILTER}),
    (MANAGED, {"controlPlaneAvailabilityZones": ["a"], "controlPlaneOmitAvailabilityZone": True}),
    (MANAGED, {"managedSubnets": [{"cidr": "10.6.0.0/24", "dnsNameservers": ["10.0.0.1"]}]}),
    (BALANCED, _balancer(allowedCIDRs=["10.0.0.0/8"], monitor={"delay": 20})),
    (MANAGED, {"bastion": {}}),
    (MANAGED | {"bastion": {}}, {"bastion": {"enabled": False}}),
    (MANAGED | {"bastion": {"enabled": False}}, {"bastion": None}),
    (MANAGED, {"managedSecurityGroups": {}}),
    (MANAGED | {"managedSecurityGroups": {}}, {"managedSecurityGroups": _RULES}),
    (MANAGED, _HOST),
    (MANAGED | {"controlPlaneEndpoint": {"port": 2}}, _HOST),
    (_PRIVATE, {"apiServer": {"fixedIP": "10.6.0.9", "port": 443}}),
    (BALANCED, {"apiServer": {"floatingIP": "198.18.0.9"}}),
    (_FILTERED, {"network": {"filter": None, "id": NETWORK}, "subnets": [{"id": FIRST}, {"id": SECOND}]}),
    (_FILTERED | {"subnets": [{"id": FIRST}, _FILTER]}, {"subnets": [{"id": FIRST}, {"id": SECOND}]}),
    (MANAGED | {"tags": ["a", "b"]}, {"tags": ["b", "a"]}),
]
REFUSED = [
    (MANAGED, {"identityRef": {"region": "other"}}, "identityRef.region"),
    (MANAGED | _FILTERED, {"managedSubnets": None}, "managedSubnets"),
    (MANAGED, {"managedSubnets": [{"cidr": "10.7.0.0/24"}]}, "managedSubnets"),
    (MANAGED, {"managedNetwork": {"mtu": 1400}}, "managedNetwork"),
    (MANAGED, {"router": _FILTER}, "router"),
    (MANAGED, {"externalNetwork": _FILTER}, "externalNetwork"),
    (_PRIVATE, {"enableExternalNetwork": False}, "enableExternalNetwork"),
    (MANAGED, {"tags": ["a"]}, "tags"),
    (MANAGED | {"bastion": {}}, {"bastion": None}, "bastion"),
    (MANAGED | {"managedSecurityGroups": {}}, {"managedSecurityGroups": None}, "managedSecurityGroups"),
    (MANAGED | _HOST, {"controlPlaneEndpoint": {"host": "b"}}, "controlPlaneEndpoint"),
    (MANAGED | _HOST, {"controlPlaneEndpoint": {"port": 2}}, "controlPlaneEndpoint"),
    (MANAGED, {"apiServer": {"port": 443}}, "apiServer.port"),
    (_SET, {"apiServer": {"port": 444}}, "apiServer.port"),
    (_SET, {"apiServer": {"fixedIP": None}}, "apiServer.fixedIP"),
    (MANAGED, {"apiServer": {"enableFloatingIP": False}}, "apiServer.enableFloatingIP"),
    (MANAGED, _balancer(), "apiServer.managedLoadBalancer"),
    (BALANCED, _balancer(enabled=False), "managedLoadBalancer.enabled"),
    (BALANCED, _balancer(additionalPorts=[22]), "managedLoadBalancer.additionalPorts"),
    (MANAGED | {"apiServer": {"floatingIP": "198.18.0.9"}}, {"apiServer": None}, "apiServer.floatingIP"),
    (_FILTERED, {"network": {"filter": {"name": "other"}}}, "network"),
]
# The CRD's rules cannot see the status, so these take the webhook.
BY_STATUS = [
    (BALANCED, {"apiServer": {"floatingIP": "198.18.0.10"}}, "apiServer.floatingIP"),
    (_FILTERED, {"network": {"filter": None, "id": FIRST}}, "network"),
    (_FILTERED, {"subnets": [{"id": SECOND}, {"id": FIRST}]}, "subnets"),
    (_FILTERED, {"subnets": [{"id": FIRST}]}, "subnets"),
]
