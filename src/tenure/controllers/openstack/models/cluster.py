"""The OpenStackCluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from tenure import Column, Problem, Resource, Rule, resource
from tenure.controllers.openstack.models import admission, updates, v1beta1
from tenure.controllers.openstack.models.spec import ClusterSpec
from tenure.controllers.openstack.models.status import ClusterStatus

GROUP = "infrastructure.cluster.x-k8s.io"
CONTRACTS = {"cluster.x-k8s.io/v1beta1": "v1beta1", "cluster.x-k8s.io/v1beta2": "v1beta2"}
CLUSTER_COLUMN = Column("Cluster", r".metadata.labels.cluster\.x-k8s\.io/cluster-name")


def _has(root: str, path: str) -> str:
    """CEL for "the field is set". Comparing optional values instead would exceed the cost budget."""
    tests = []
    for part in path.split("."):
        name = part.removesuffix("[0]")
        tests.append(f"has({root}.{name})" + (f" && size({root}.{name}) > 0" if name != part else ""))
        root = f"{root}.{part}"
    return f"({' && '.join(tests)})"


def _fixed(path: str, unless: str = "") -> Rule:
    """A rule against changing, adding or removing an optional field."""
    new, old = _has("self", path), _has("oldSelf", path)
    same = f"({new} ? {old} && self.{path} == oldSelf.{path} : !{old})"
    message = f"{path} cannot be changed {updates.EXCEPTIONS.get(path, '')}".strip()
    return Rule(f"{same} || ({unless})" if unless else same, message)


_BALANCER = "apiServer.managedLoadBalancer"
_NO_FLOATING_IP = "!self.?apiServer.?enableFloatingIP.orValue(true)"
_HOST, _PORT = "?controlPlaneEndpoint.?host", "?controlPlaneEndpoint.?port"
_GAINS_PORT = f"!oldSelf.{_PORT}.hasValue() && self.{_HOST}.orValue('') == oldSelf.controlPlaneEndpoint.host"

# As much of `updates` as can be checked without the status, so that it holds without webhooks too.
_Spec = Annotated[
    ClusterSpec,
    Rule(f"self.?enableExternalNetwork.orValue(true) || {_NO_FLOATING_IP}", admission.NEEDS_EXTERNAL_NETWORK),
    _fixed("identityRef.region"),
    _fixed("managedSubnets[0].cidr"),
    _fixed("managedSubnets[0].allocationPools"),
    _fixed("managedNetwork"),
    _fixed("managedRouter"),
    _fixed("router"),
    _fixed("externalNetwork"),
    _fixed("enableExternalNetwork"),
    _fixed("tags"),
    _fixed("network", "oldSelf.?network.?filter.hasValue() && self.?network.?id.hasValue()"),
    _fixed(
        "subnets",
        "has(oldSelf.subnets) && oldSelf.subnets.exists(s, has(s.filter)) "
        "&& self.?subnets[?0].?id.hasValue()",
    ),
    _fixed("controlPlaneEndpoint", f"!oldSelf.{_HOST}.hasValue() || ({_GAINS_PORT})"),
    Rule(
        "!has(oldSelf.managedSecurityGroups) || has(self.managedSecurityGroups)",
        f"managedSecurityGroups {updates.KEEP_GROUPS}",
    ),
    Rule(
        "has(self.bastion) || !oldSelf.?bastion.?enabled.orValue(false)", f"bastion {updates.DISABLE_FIRST}"
    ),
    _fixed("apiServer.enableFloatingIP"),
    _fixed("apiServer.floatingIP", "!oldSelf.?apiServer.?floatingIP.hasValue()"),
    _fixed("apiServer.fixedIP", f"{_NO_FLOATING_IP} && !oldSelf.?apiServer.?fixedIP.hasValue()"),
    _fixed("apiServer.port", f"{_NO_FLOATING_IP} && !oldSelf.?apiServer.?port.hasValue()"),
    _fixed(f"{_BALANCER}.enabled"),
    _fixed(f"{_BALANCER}.additionalPorts"),
    _fixed(f"{_BALANCER}.provider"),
    _fixed(f"{_BALANCER}.flavor"),
    _fixed(f"{_BALANCER}.availabilityZone"),
    _fixed(f"{_BALANCER}.network"),
    _fixed(f"{_BALANCER}.subnets"),
]


@resource(
    f"{GROUP}/v1beta2",
    short_names=["osc"],
    categories=["cluster-api"],
    labels=CONTRACTS,
    older=[v1beta1.V1BETA1],
    columns=[
        CLUSTER_COLUMN,
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        Column("Network", ".status.network.id"),
        Column("Endpoint", ".spec.controlPlaneEndpoint.host", wide=True),
        Column("Bastion IP", ".status.bastion.floatingIP"),
    ],
)
class OpenStackCluster(Resource):
    """The network, security groups and API endpoint of one Cluster."""

    spec: _Spec
    status: ClusterStatus = ClusterStatus()

    def problems(self) -> Iterator[Problem]:
        return admission.problems(self.spec)
