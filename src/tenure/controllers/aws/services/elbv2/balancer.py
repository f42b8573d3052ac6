"""LoadBalancer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import not_empty, protected
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, all_or_none
from tenure.controllers.aws.drivers.declared import Read, first
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given
from tenure.controllers.aws.models.tags import from_pairs
from tenure.controllers.aws.services.elbv2.driver import ElbDriver
from tenure.controllers.aws.services.elbv2.generated import (
    LoadBalancerSpec,
    LoadBalancerStatus,
    SubnetMapping,
)

_PROTECTION = "deletion_protection.enabled"


@resource(api_version_of("elbv2"))
class LoadBalancer(ArnResource):
    """An application, network or gateway load balancer. Deleting the object waits for its listeners to go."""

    spec: LoadBalancerSpec | None = None
    status: LoadBalancerStatus | None = None


class Balancers(ElbDriver[LoadBalancerSpec]):
    model = LoadBalancer
    stateful = True  # A new one would have another DNS name.
    gets = "DescribeLoadBalancers", "LoadBalancerArns", "LoadBalancers"
    lists = "DescribeLoadBalancers", "LoadBalancers", "LoadBalancerArn"
    creates, deletes = ("CreateLoadBalancer", "LoadBalancers"), "DeleteLoadBalancer"
    arn_key, named_by, indexed_as = (
        "LoadBalancerArn",
        ("LoadBalancerArn",),
        "elasticloadbalancing:loadbalancer",
    )
    renames = {"name": "LoadBalancerName"}
    further = {"Attributes": Read("DescribeLoadBalancerAttributes", "Attributes")}
    updates = {"SetSecurityGroups": ("security_groups",), "SetIpAddressType": ("ip_address_type",)}
    not_found = ("LoadBalancerNotFound",)
    states = States(busy=("provisioning",), failed=("failed",))
    fixed = "name", "type", "scheme", "customer_owned_ipv4_pool"

    def state(self, data: Data) -> str:
        return str(data.get("State", {}).get("Code", ""))

    def state_message(self, data: Data) -> str | None:
        return data["State"].get("Reason") or None

    def spec_fields(self, data: Data) -> Data:
        zones = data.get("AvailabilityZones", ())
        mappings = [
            from_reply((first(zone, "LoadBalancerAddresses") or {}) | zone, SubnetMapping) for zone in zones
        ]
        return {"subnets": sorted(zone["SubnetId"] for zone in zones), "subnet_mappings": mappings}

    def imported(self, spec: LoadBalancerSpec) -> LoadBalancerSpec:
        """Subnets go in one of their two forms, and protection only if it is on."""
        mapped = any(each != SubnetMapping(subnet_id=each.subnet_id) for each in spec.subnet_mappings)
        attributes = tuple(
            a for a in spec.attributes if a.value and (a.key, a.value) != (_PROTECTION, "false")
        )
        return replace(spec, attributes=attributes, **{"subnets" if mapped else "subnet_mappings": ()})

    def tracked(self, spec: LoadBalancerSpec) -> dict[str, str]:
        return {each.key: each.value for each in spec.attributes if each.key == _PROTECTION and each.value}

    def tracked_by_create(self, spec: LoadBalancerSpec) -> dict[str, str]:
        return {}

    def _was_turned_off(self, spec: LoadBalancerSpec | None, memo: Memo) -> bool:
        """Only a spec that was seen to go from true to false lifts the protection."""
        return bool(
            spec and self.tracked(spec).get(_PROTECTION) == "false" and memo.sent.get(_PROTECTION) == "true"
        )

    def advice(self, spec: LoadBalancerSpec, found: Found) -> str | None:
        if self.tracked(spec).get(_PROTECTION) == "false" and _is_protected(found):
            return f"{_PROTECTION} stays on. To turn it off, set it to true in the spec, and then to false"
        return None

    def create_fields(self, spec: LoadBalancerSpec) -> Data:
        return given(spec)

    def changes(self, spec: LoadBalancerSpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        have, edit = self.spec_of(found, ()), Edit()
        edit.values(spec, have, "subnets", "subnet_mappings", "enable_prefix_for_ipv6_source_nat")
        if edit.differences:
            places = (
                {"Subnets": spec.subnets}
                if spec.subnets
                else {"SubnetMappings": spec.subnet_mappings or have.subnet_mappings}
            )
            prefix = spec.enable_prefix_for_ipv6_source_nat
            yield AwsFix(
                edit.differences,
                self.call(found, "SetSubnets", EnablePrefixForIpv6SourceNat=prefix, **places),
            )
        lifts = self._was_turned_off(spec, found.memo)
        wanted = [
            each for each in spec.attributes if lifts or each.key != _PROTECTION or each.value == "true"
        ]
        yield from self.attribute_changes("ModifyLoadBalancerAttributes", wanted, found)

    async def remove(self, aws: Aws, found: Found) -> None:
        found.data.update(await self.read_more(aws, found))
        spec = found.owner.spec if found.owner else None
        if _is_protected(found) and not self._was_turned_off(spec, found.memo):
            is_on = spec and self.tracked(spec).get(_PROTECTION) == "true"
            raise protected(f"attributes[{_PROTECTION}]", bool(is_on))
        if not allows_data_loss(found.owner) and await aws.all(
            "DescribeListeners", "Listeners", **self.naming(found)
        ):
            raise not_empty("the load balancer still has listeners, which would go with it")
        protect = partial(self.call, found, "ModifyLoadBalancerAttributes")
        lift = protect(Attributes={_PROTECTION: "false"}), protect(Attributes={_PROTECTION: "true"})
        await all_or_none(aws, [lift] if _is_protected(found) else [], self.call(found, self.deletes))


def _is_protected(found: Found) -> bool:
    return from_pairs(found.data["Attributes"]).get(_PROTECTION) == "true"
