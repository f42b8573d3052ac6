"""EC2 kinds whose descriptions are kept here, since moto ignores their filters, states and tokens."""

from __future__ import annotations

import copy
import dataclasses
import functools
import re
import secrets
from collections.abc import Callable
from typing import Any

from botocore import xform_name
from moto.ec2.models import ec2_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal, tags_in
from tenure.simulators.aws.wire import Call


@dataclasses.dataclass(frozen=True)
class Kind:
    id_key: str
    prefix: str
    describe: tuple[str, str]
    create: tuple[str, str]
    delete: str
    not_found: str
    states: tuple[str, ...] = ()
    """While it is made, when it is ready, while it is deleted, and when it has gone."""
    state_key: str = "State"
    by_moto: bool = False
    """moto's description is used. Otherwise it is kept whole."""

    def state(self, name: str) -> Data:
        shapes = {"Status": {"Code": name, "Message": name.capitalize()}}
        return {self.state_key: shapes.get(self.state_key, name)}

    def is_gone(self, item: Data) -> bool:
        state = item.get(self.state_key)
        return bool(self.states) and self.states[3] in (
            state.values() if isinstance(state, dict) else [state]
        )


def _kind(name: str, prefix: str, not_found: str, *states: str, **more: Any) -> Kind:
    plural = name if name.endswith("s") else f"{name}s"
    usual: Data = {
        "id_key": f"{name}Id",
        "describe": (f"Describe{plural}", plural),
        "create": (f"Create{name}", name),
        "delete": f"Delete{name}",
    }
    return Kind(prefix=prefix, not_found=not_found, states=states, **usual | more)


_USUAL = "pending", "available", "deleting", "deleted"
KINDS = (
    _kind(
        "CapacityReservation",
        "cr",
        "InvalidCapacityReservationId.NotFound",
        "pending",
        "active",
        "cancelling",
        "cancelled",
        delete="CancelCapacityReservation",
    ),
    _kind("DhcpOptions", "dopt", "InvalidDhcpOptionID.NotFound"),
    _kind("EgressOnlyInternetGateway", "eigw", "InvalidGatewayID.NotFound"),
    _kind(
        "FlowLog",
        "fl",
        "InvalidFlowLogId.NotFound",
        create=("CreateFlowLogs", "FlowLogIds"),
        delete="DeleteFlowLogs",
    ),
    _kind(
        "Instance",
        "i",
        "InvalidInstanceID.NotFound",
        "pending",
        "running",
        "shutting-down",
        "terminated",
        describe=("DescribeInstances", "Reservations"),
        create=("RunInstances", "Instances"),
        delete="TerminateInstances",
        by_moto=True,
    ),
    _kind("LaunchTemplate", "lt", "InvalidLaunchTemplateId.NotFound"),
    _kind(
        "ManagedPrefixList",
        "pl",
        "InvalidPrefixListID.NotFound",
        "create-in-progress",
        "create-complete",
        "delete-in-progress",
        "delete-complete",
        id_key="PrefixListId",
        describe=("DescribeManagedPrefixLists", "PrefixLists"),
        create=("CreateManagedPrefixList", "PrefixList"),
        by_moto=True,
    ),
    _kind("NetworkAcl", "acl", "InvalidNetworkAclID.NotFound", by_moto=True),
    _kind("TransitGateway", "tgw", "InvalidTransitGatewayID.NotFound", *_USUAL),
    _kind(
        "TransitGatewayVpcAttachment",
        "tgw-attach",
        "InvalidTransitGatewayAttachmentID.NotFound",
        *_USUAL,
        id_key="TransitGatewayAttachmentId",
    ),
    _kind("VpcEndpoint", "vpce", "InvalidVpcEndpointId.NotFound", *_USUAL, delete="DeleteVpcEndpoints"),
    _kind(
        "VpcEndpointServiceConfiguration",
        "vpce-svc",
        "InvalidVpcEndpointServiceId.NotFound",
        *map(str.capitalize, _USUAL),
        id_key="ServiceId",
        state_key="ServiceState",
        describe=("DescribeVpcEndpointServiceConfigurations", "ServiceConfigurations"),
        create=("CreateVpcEndpointServiceConfiguration", "ServiceConfiguration"),
        delete="DeleteVpcEndpointServiceConfigurations",
    ),
    _kind(
        "VpcPeeringConnection",
        "pcx",
        "InvalidVpcPeeringConnectionID.NotFound",
        "initiating-request",
        "pending-acceptance",
        "deleting",
        "deleted",
        state_key="Status",
    ),
)
BY_PREFIX = {kind.prefix: kind for kind in KINDS}
_SILENT = "eigw", "fl"
"""A describe by an unknown ID gives an empty list."""


class Ec2Records(Layer):
    """Creates, describes, tags and deletes. A subclass has `new_<prefix>`, and may have `drop_<prefix>`."""

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._places: dict[str, set[tuple[str, str]]] = {}
        self.scarce_types: set[str] = set()
        """The instance types for which there is no capacity."""
        self._failed: dict[tuple[str, ...], Data] = {}
        self._tokens: dict[tuple[str, ...], tuple[Data, Data]] = {}
        self._handlers: dict[str, Callable[[Exchange], Data | None]] = {}
        for kind in KINDS:
            for operation, method in (
                (kind.create[0], self._create),
                (kind.describe[0], self._describe),
                (kind.delete, self._delete),
            ):
                self._handlers[operation] = functools.partial(method, kind)

    def handler(self, operation: str) -> Callable[[Exchange], Data | None] | None:
        return self._handlers.get(operation) or super().handler(operation)

    def takes(self, call: Call) -> bool:
        if call.operation in ("CreateTags", "DeleteTags"):
            return call.parameters.get("ResourceId.1") in self._places
        return self.handler(call.operation) is not None

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        ids = [id for id, places in self._places.items() if (account, region) in places]
        live = [id for id in ids if not kind_with(id).is_gone(self.records.shown[id])]
        return {id: dict(ec2_backends[account][region].tags.get(id, {})) for id in live}

    def create_tags(self, x: Exchange) -> None:
        for id in x.given["Resources"]:
            check_tag_keys(self.records.shown[id], x.given["Tags"])
        backend(x).create_tags(x.given["Resources"], tags_in(x.given["Tags"]))

    def delete_tags(self, x: Exchange) -> None:
        backend(x).delete_tags(
            x.given["Resources"], {tag["Key"]: tag.get("Value") for tag in x.given["Tags"]}
        )

    def forget(self, id: str) -> None:
        """As AWS does some time after a resource has ended."""
        del self._places[id]
        self.records.shown[id] = {"Forgotten": True}

    def live(self, call: Call, prefix: str) -> list[Data]:
        kind, here = BY_PREFIX[prefix], (call.account, call.region)
        kept = [
            self.records.shown[id]
            for id, places in self._places.items()
            if here in places and kind_with(id) is kind
        ]
        return [item for item in kept if not kind.is_gone(item)]

    def one(self, x: Exchange, prefix: str, id: str = "") -> Data:
        """The record of the living resource that the request names."""
        kind = BY_PREFIX[prefix]
        id = id or x.given.get(kind.id_key) or x.given[f"{kind.id_key}s"][0]
        if found := next((item for item in self.live(x.call, prefix) if item[kind.id_key] == id), None):
            return found
        raise Refusal(kind.not_found, f"The ID '{id}' does not exist")

    def change(self, item: Data, prefix: str, now: str, then: str = "") -> None:
        kind = BY_PREFIX[prefix]
        if prefix == "i":
            self.records.pass_through(item[kind.id_key], {"State": {"Name": now}}, {"State": None})
        else:
            self.records.pass_through(item[kind.id_key], kind.state(now), kind.state(then or kind.states[1]))

    def _create(self, kind: Kind, x: Exchange) -> Data:
        key = x.call.account, x.call.region, x.call.operation, x.given.get("ClientToken", secrets.token_hex())
        if self._failed.get(key, x.given) != x.given:
            raise Refusal("IdempotentParameterMismatch", "The token was used with other parameters")
        if x.given.get("InstanceType") in self.scarce_types:
            self._failed[key] = x.given
            raise Refusal("InsufficientInstanceCapacity", "There is not enough capacity of this type", 500)
        if key in self._tokens:
            if self._tokens[key][0] != x.given:
                raise Refusal("IdempotentParameterMismatch", "The token was used with other parameters")
            if kind.prefix == "i" and kind.is_gone(self._tokens[key][1]):
                raise Refusal("IdempotentInstanceTerminated", "The instance has been terminated")
        else:
            given = copy.deepcopy(x.given)
            tags = x.given.pop("TagSpecifications", ())
            check_tag_keys(x.given, [tag for each in tags for tag in each.get("Tags", ())])
            item = getattr(self, f"new_{kind.prefix.replace('-', '_')}")(x)
            id = item.setdefault(kind.id_key, f"{kind.prefix}-{secrets.token_hex(9)[:17]}")
            self.records.shown[id], self._tokens[key] = item, (given, item)
            self._places[id] = {(x.call.account, x.call.region), *item.pop("AlsoIn", ())}
            backend(x).create_tags([id], tags_in(tag for each in tags for tag in each.get("Tags", ())))
            if kind.states:
                self.change(item, kind.prefix, kind.states[0], item.pop("Becomes", ""))
        id = self._tokens[key][1][kind.id_key]
        made = next((item for item in self._listed(kind, x) if item[kind.id_key] == id), self._tokens[key][1])
        return {kind.create[1]: {"fl": [id], "i": [made]}.get(kind.prefix, made)}

    def _listed(self, kind: Kind, x: Exchange) -> list[Data]:
        here = x.call.account, x.call.region
        items: dict[str, Data] = {
            id: {} for id, places in self._places.items() if here in places and kind_with(id) is kind
        }
        for outer in x.every(kind.describe[0]) if kind.by_moto else ():
            items |= {item[kind.id_key]: item for item in outer.get("Instances", [outer])}
        shown = [
            self.records.over(id, item)
            for id, item in items.items()
            if not self.records.shown.get(id, {}).get("Forgotten")
        ]
        correct = getattr(self, f"show_{kind.prefix.replace('-', '_')}", lambda x, item: item)
        tags = {item[kind.id_key]: backend(x).tags.get(item[kind.id_key], {}) for item in shown}
        return [
            correct(x, item) | {"Tags": [{"Key": k, "Value": v} for k, v in tags[item[kind.id_key]].items()]}
            for item in shown
        ]

    def _describe(self, kind: Kind, x: Exchange) -> Data:
        items, ids = self._listed(kind, x), x.given.get(f"{kind.id_key}s")
        if ids:
            items = [item for item in items if item[kind.id_key] in ids]
            if not items and kind.prefix not in _SILENT:
                raise Refusal(kind.not_found, f"The ID '{ids[0]}' does not exist")
        wanted = x.given.get("Filters") or x.given.get("Filter") or []
        wanted += [
            {"Name": "launch-template-name", "Values": names}
            for names in x.pick("LaunchTemplateNames").values()
        ]
        items = [
            item
            for item in items
            if all(_values(item, each["Name"]) & set(each["Values"]) for each in wanted)
        ]
        return {kind.describe[1]: [{"Instances": [item]} for item in items] if kind.prefix == "i" else items}

    def _delete(self, kind: Kind, x: Exchange) -> Data:
        try:
            item = self.one(x, kind.prefix)
            getattr(self, f"drop_{kind.prefix.replace('-', '_')}", lambda x, item: None)(x, item)
        except Refusal as refusal:
            if kind.prefix not in ("fl", "vpce", "vpce-svc"):
                raise
            return {"Unsuccessful": [{"Error": {"Code": refusal.code, "Message": refusal.message}}]}
        id = item[kind.id_key]
        if kind.prefix == "i":
            self.records.pass_through(
                id, {"State": {"Name": kind.states[2]}}, {"State": {"Code": 48, "Name": kind.states[3]}}
            )
        elif kind.states:
            self.change(item, kind.prefix, *kind.states[2:])
        else:
            self.forget(id)
        return {"Return": True, "ReturnCode": True, "Unsuccessful": []}


def backend(x: Exchange) -> Any:
    return ec2_backends[x.call.account][x.call.region]


def check_tag_keys(resource: Data, tags: list[Data]) -> None:
    if resource.get("MetadataOptions", {}).get("InstanceMetadataTags") == "enabled":
        for key in tags_in(tags):
            if not re.fullmatch(r"[\w+=,.@:-]+", key):
                raise Refusal("InvalidParameterValue", f"'{key}' is not a valid tag key")


def kind_with(id: str) -> Kind:
    return BY_PREFIX[id.rpartition("-")[0]]


def _values(item: Data, name: str) -> set[str]:
    """What a filter of this name is compared with."""
    tags = tags_in(item["Tags"])
    if name == "tag-key" or name.startswith("tag:"):
        return set(tags) if name == "tag-key" else {tags[key] for key in [name[4:]] if key in tags}
    found: list[Any] = [item]
    for part in {"default": "is-default", "instance-state-name": "state.name"}.get(name, name).split("."):
        keys = part.replace("-", "_"), part.replace("-", "_") + "s"
        inner = [value for each in found for key, value in each.items() if xform_name(key) in keys]
        found = [leaf for value in inner for leaf in (value if isinstance(value, list) else [value])]
    return {str(value).lower() if isinstance(value, bool) else str(value) for value in found}
