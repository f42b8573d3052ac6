"""The OpenStackFloatingIPPool."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated, Literal

from tenure import Conditions, Model, Problem, Resource, Rule, field, resource
from tenure.controllers.openstack.models.addresses import is_address
from tenure.controllers.openstack.models.cluster import GROUP
from tenure.controllers.openstack.models.references import Existing
from tenure.controllers.openstack.models.spec import IdentityRef
from tenure.controllers.openstack.models.status import Tagged

_SAME_REGION = Rule(
    "has(self.region) ? has(oldSelf.region) && self.region == oldSelf.region : !has(oldSelf.region)",
    "region cannot be changed",
)


class PoolSpec(Model):
    """Where the floating IPs come from."""

    identity_ref: Annotated[IdentityRef, _SAME_REGION]
    reclaim_policy: Literal["Retain", "Delete"]
    """Whether an address that the pool allocated is kept for the next claim, or released."""
    pre_allocated_floating_ips: tuple[str, ...] = field(default=(), name="preAllocatedFloatingIPs")
    """Existing floating IPs to hand out first. They are never released."""
    max_ips: int | None = field(default=None, name="maxIPs")
    """With this many addresses claimed, no more are allocated."""
    floating_ip_network: Existing | None = field(default=None, name="floatingIPNetwork")
    """By default the cloud's only external network."""


class PoolStatus(Model):
    """The pool's addresses."""

    claimed_ips: tuple[str, ...] = field(default=(), name="claimedIPs")
    """Those that a claim has."""
    available_ips: tuple[str, ...] = field(default=(), name="availableIPs")
    """Those that the next claims get."""
    failed_ips: tuple[str, ...] = field(default=(), name="failedIPs")
    """Those that do not exist, or that may be in use elsewhere."""
    floating_ip_network: Tagged | None = field(default=None, name="floatingIPNetwork")
    conditions: Conditions = ()
    """Ready says what the pool is waiting for, during deletion too."""


@resource(f"{GROUP}/v1alpha1")
class OpenStackFloatingIPPool(Resource):
    """Floating IPs for IPAddressClaims."""

    spec: PoolSpec
    status: PoolStatus = PoolStatus()

    def problems(self) -> Iterator[Problem]:
        for i, text in enumerate(self.spec.pre_allocated_floating_ips):
            if not is_address(text):
                message = f"{json.dumps(text)} is not an IP address, and is never handed out"
                yield Problem(f"spec.preAllocatedFloatingIPs[{i}]", message, warning=True)
