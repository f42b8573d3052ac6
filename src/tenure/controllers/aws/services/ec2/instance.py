"""The driver of instances."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tenure import Difference, Idempotent, Wait
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, protected, unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.shapes import Data, given, wire_name
from tenure.controllers.aws.models.tags import MARKER, MARKERS
from tenure.controllers.aws.services.ec2 import instance_tags
from tenure.controllers.aws.services.ec2.driver import Ec2Driver, filters
from tenure.controllers.aws.services.ec2.generated import InstanceSpec
from tenure.controllers.aws.services.ec2.instance_model import Instance, user_data_of

# By spec field: the attribute's name in ModifyInstanceAttribute.
_AT_ANY_TIME = {
    "disable_api_termination": "DisableApiTermination",
    "disable_api_stop": "DisableApiStop",
    "instance_initiated_shutdown_behavior": "InstanceInitiatedShutdownBehavior",
}
_WHILE_STOPPED = {
    "instance_type": "InstanceType",
    "ebs_optimized": "EbsOptimized",
    "kernel_id": "Kernel",
    "ram_disk_id": "Ramdisk",
}
_NOT_DESCRIBED = {
    "disable_api_termination": "DisableApiTermination",
    "disable_api_stop": "DisableApiStop",
    "instance_initiated_shutdown_behavior": "InstanceInitiatedShutdownBehavior",
    "user_data": "UserData",
}


class Instances(Ec2Driver[InstanceSpec]):
    model = Instance
    describe = "DescribeInstances", "Reservations"
    creates, deletes = ("RunInstances", "Instances"), "TerminateInstances"
    id_key, id_prefix, tagged_as = "InstanceId", "i", "instance"
    found_again, stateful, lags = Idempotent, True, True
    not_found = ("InvalidInstanceID.NotFound",)
    states = States(busy=("pending", "stopping", "shutting-down"), gone=("terminated",))
    fixed = "image_id", "key_name", "subnet_id", "private_ip_address", "hibernation_options"
    late = ("hibernation_options",)
    safeguards = "disable_api_termination", "disable_api_stop", "source_dest_check_enabled"
    marker_keys = (*MARKERS, instance_tags.with_colon(MARKER))
    create_only = (
        "block_device_mappings",
        "capacity_reservation_specification",
        "cpu_options",
        "credit_specification",
        "elastic_gpu_specification",
        "elastic_inference_accelerators",
        "enclave_options",
        "iam_instance_profile",
        "instance_market_options",
        "ipv6_address_count",
        "ipv6_addresses",
        "launch_template",
        "license_specifications",
        "maintenance_options",
        "metadata_options",
        "monitoring",
        "network_interfaces",
        "placement",
        "private_dns_name_options",
        "security_groups",
    )

    def items(self, listed: list[Data]) -> list[Data]:
        return [instance for reservation in listed for instance in reservation.get("Instances", ())]

    def tags_in(self, data: Data) -> dict[str, str]:
        return instance_tags.with_slashes(super().tags_in(data))

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if instance_tags.needs_colons(found.data):
            put, remove = instance_tags.with_colons(put), [instance_tags.with_colon(key) for key in remove]
        await super().retag(aws, found, put, remove)

    async def read_named(self, aws: Aws, spec: InstanceSpec, found: Found) -> Data:
        names = [name for field, name in _NOT_DESCRIBED.items() if getattr(spec, field) is not None]
        return {name: await _attribute(aws, found.id, name) for name in ([] if self.busy(found) else names)}

    def state(self, data: Data) -> str:
        return str(data["State"]["Name"])

    def state_message(self, data: Data) -> str | None:
        return data.get("StateReason", {}).get("Message") or None

    def spec_fields(self, data: Data) -> Data:
        interface = _first_interface(data)
        return dict.fromkeys(self.create_only) | {
            "security_group_ids": sorted(group["GroupId"] for group in interface.get("Groups", ())),
            "source_dest_check_enabled": interface.get("SourceDestCheck"),
        }

    def safest(self, field: str, spec: InstanceSpec, have: InstanceSpec) -> object:
        if field == "source_dest_check_enabled":  # Turning it on cuts off what a NAT instance forwards.
            return spec.source_dest_check_enabled and have.source_dest_check_enabled is not False
        return super().safest(field, spec, have)

    def same(self, field: str, want: Any, have: Any) -> bool:
        return (field == "image_id" and want.startswith("resolve:")) or super().same(field, want, have)

    def tracked(self, spec: InstanceSpec) -> dict[str, str]:
        """AWS shows the image that a parameter led to, and not the parameter."""
        return {"imageID": spec.image_id} if spec.image_id and spec.image_id.startswith("resolve:") else {}

    def in_effect(self, spec: InstanceSpec, found: Found, origin: str | None) -> set[str]:
        return self.tracked(spec).keys() - found.memo.sent.keys()

    def check_fixed(self, spec: InstanceSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        if found.memo.is_new("imageID", self.tracked(spec)):
            raise unchangeable("imageID", found.memo.sent.get("imageID"))

    def create_fields(self, spec: InstanceSpec) -> Data:
        # The SDK encodes the user data.
        fields = given(spec, but=["source_dest_check_enabled"])
        return fields | {"min_count": 1, "max_count": 1, "user_data": user_data_of(spec)}

    async def make(self, aws: Aws, spec: InstanceSpec, tags: Mapping[str, str], token: str) -> str:
        try:
            return await self._launch(aws, spec, tags, token)
        except AwsError as error:
            # A launch template or the account's default may put tags into the metadata, so only EC2 can tell.
            if not (error.changed_nothing and "not a valid tag key" in str(error)):
                raise
        return await self._launch(aws, spec, instance_tags.with_colons(tags), f"{token}-colons")

    async def _launch(self, aws: Aws, spec: InstanceSpec, tags: Mapping[str, str], token: str) -> str:
        try:
            return await super().make(aws, spec, tags, token)
        except AwsError as error:
            if error.code != "IdempotentInstanceTerminated":
                raise
            # An earlier create worked. With its ID on record, the loss is reported.
            for instance in self.items(
                await aws.all(*self.describe, Filters=filters({"client-token": token}))
            ):
                if instance.get("ClientToken") == token:
                    return str(instance["InstanceId"])
            raise

    def changes(self, spec: InstanceSpec, found: Found) -> Iterator[AwsFix]:
        have, modify = (
            self.spec_of(found, ()),
            partial(request, "ModifyInstanceAttribute", InstanceId=found.id),
        )

        def differing(attributes: Mapping[str, str]) -> Iterator[AwsFix]:
            for field, name in attributes.items():
                if not covers(wanted := getattr(spec, field), actual := getattr(have, field)):
                    yield change(
                        wire_name(InstanceSpec, field), actual, wanted, modify(**{name: {"Value": wanted}})
                    )

        yield from differing(_AT_ANY_TIME)
        yield from _interface_changes(spec, have, _first_interface(found.data))
        later = list(differing(_WHILE_STOPPED))
        if (user_data := user_data_of(spec)) not in (None, user_data_of(have) or b""):
            shown = Difference("userData", digest(have.user_data), digest(spec.user_data), sensitive=True)
            later.append(AwsFix([shown], modify(UserData={"Value": user_data})))
        if later and self.state(found.data) != "stopped":
            fields = ", ".join(f"spec.{each.differences[0].field}" for each in later)
            raise Wait("NeedsStop", f"{fields} will be changed once someone stops {found.id}", seconds=30)
        yield from later

    async def remove(self, aws: Aws, found: Found) -> None:
        spec = found.owner.spec if found.owner else None
        guards = [
            field
            for field in ("disable_api_termination", "disable_api_stop")
            if await _attribute(aws, found.id, _AT_ANY_TIME[field])
        ]
        for field in guards:
            if field not in found.turned_off:
                raise protected(wire_name(InstanceSpec, field), getattr(spec, field, None))
        spot = await _persistent_request(aws, found.data)
        if guards or spot:
            await self.check_permitted(aws, found)
        for field in guards:
            await aws(
                "ModifyInstanceAttribute", InstanceId=found.id, **{_AT_ANY_TIME[field]: {"Value": False}}
            )
        if spot:
            await aws("CancelSpotInstanceRequests", SpotInstanceRequestIds=[spot])
        await super().remove(aws, found)


def _first_interface(instance: Data) -> Data:
    for interface in instance.get("NetworkInterfaces", ()):
        attachment = interface.get("Attachment", {})
        if attachment.get("DeviceIndex") == 0 and not attachment.get("NetworkCardIndex"):
            return dict(interface)
    return {}


def _interface_changes(spec: InstanceSpec, have: InstanceSpec, interface: Data) -> Iterator[AwsFix]:
    """ModifyInstanceAttribute refuses these for an instance that has several interfaces."""
    modify = partial(
        request, "ModifyNetworkInterfaceAttribute", NetworkInterfaceId=interface.get("NetworkInterfaceId")
    )
    wanted, actual = spec.source_dest_check_enabled, have.source_dest_check_enabled
    if not covers(wanted, actual):
        yield change("sourceDestCheckEnabled", actual, wanted, modify(SourceDestCheck={"Value": wanted}))
    groups = sorted(set(spec.security_group_ids))
    if groups and groups != list(have.security_group_ids):
        yield change("securityGroupIDs", have.security_group_ids, groups, modify(Groups=groups))


async def _attribute(aws: Aws, id: str, name: str) -> Any:
    reply = await aws("DescribeInstanceAttribute", InstanceId=id, Attribute=name[0].lower() + name[1:])
    return reply.get(name, {}).get("Value")


async def _persistent_request(aws: Aws, data: Data) -> str | None:
    """The spot request that would launch a replacement."""
    if not (id := data.get("SpotInstanceRequestId")):
        return None
    codes = ["InvalidSpotInstanceRequestID.NotFound"]
    reply = await aws.unless(codes, "DescribeSpotInstanceRequests", SpotInstanceRequestIds=[id]) or {}
    requests = reply.get("SpotInstanceRequests", ())
    return id if any(r.get("Type") == "persistent" and r["State"] != "cancelled" for r in requests) else None
