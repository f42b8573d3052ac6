"""What a machine records about its host, and the patches that it sends to that host. Pure functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from tenure import Difference, Model, kind_of, to_json
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster
from tenure.controllers.metal3.models.hosts import (
    BLOCK_MOVE,
    HOST_PAUSED,
    NODE_REUSE,
    PAUSED_BY_US,
    BareMetalHost,
    HostImage,
    consumer_patch,
)
from tenure.controllers.metal3.models.kinds import SecretName
from tenure.controllers.metal3.models.machines import MachineSpec, Metal3Machine

Patch = dict[str, Any]

IMAGE_FOR = "tenure.dev/image-for"
"""On a host: the machine whose image it was given. One patch writes both, so no crash parts them."""

_CONTENTS = ("image", "customDeploy", "userData", "metaData", "networkData")
# An empty state or `registering` proves nothing: after a move, the status may have yet to be restored.
_EMPTY = ("available", "ready", "unmanaged", "inspecting", "preparing", "match profile")


class Tenancy(Model):
    """A machine's record of its host: the site of its slot, and so all that teardown is sure to know."""

    machine: str
    host: str
    cluster: str = ""
    version: str = ""
    """The host's version that the claim is for. Once the host has changed, the claim can no longer land."""
    reused: bool = False
    """Whether the host had been reserved for the machine's group."""
    offered_to: str = ""
    """The host's UID, from before the image is sent. From then on the machine takes no other host."""
    had_image: bool = False
    """Whether the host has been seen with an image."""
    cleaning: str = ""
    template_cleaning: str = ""
    """The cleaning mode that the machine's template was last seen to state."""
    reserve_for: str = ""
    """The value of the node-reuse label that the host gets when it is released."""

    def was_provisioned(self, host: BareMetalHost) -> bool:
        """Whether the bootstrap data may be spent. A host that was registered anew lacks our annotation."""
        is_another = self.offered_to not in ("", host.metadata.uid)
        marked = host.metadata.annotations.get(IMAGE_FOR) == self.machine
        return self.had_image or host.has_image or marked or is_another


@dataclasses.dataclass(frozen=True)
class Wanted:
    chosen: BareMetalHost
    """The version of the host to claim."""
    contents: Patch | None = None
    """The image and the Secrets, if the host is to get them now."""


def contents_of(spec: MachineSpec, secrets: Mapping[str, SecretName | None]) -> Patch:
    """The host's CRD refuses an empty format, so what is not set is left out."""
    image = spec.image and HostImage(
        url=spec.image.url,
        checksum=spec.image.checksum,
        checksum_type=spec.image.checksum_type or "",
        format=spec.image.disk_format or "",
    )
    return dict(to_json({"image": image, "customDeploy": spec.custom_deploy, **secrets}))


def claiming(host: BareMetalHost, tenancy: Tenancy) -> Patch:
    kind = kind_of(Metal3Machine)
    return {
        "metadata": {
            "labels": {CLUSTER_NAME: tenancy.cluster, NODE_REUSE: None},
            "annotations": {BLOCK_MOVE: "", IMAGE_FOR: None},
        },
        "spec": {"consumerRef": consumer_patch(kind.api_version, kind.name, host.namespace, tenancy.machine)},
    }


def upkeep(host: BareMetalHost, tenancy: Tenancy, wanted: Wanted) -> Patch:
    """What differs on the host of a living machine. An image that is there is never changed."""
    annotations: Patch = {
        BLOCK_MOVE: host.metadata.annotations.get(BLOCK_MOVE, ""),
        **_unpausing(host, tenancy),
    }
    spec: Patch = {"automatedCleaningMode": tenancy.cleaning} if tenancy.cleaning else {}
    if host.has_image:
        spec["online"] = True
    elif wanted.contents and not tenancy.was_provisioned(host):
        spec |= {"online": True, **wanted.contents}
        annotations[IMAGE_FOR] = tenancy.machine
    metadata = {"labels": {CLUSTER_NAME: tenancy.cluster}, "annotations": annotations}
    # A foreground deletion would take the host before Tenure is asked, whatever the deletion policy.
    metadata |= disowning(host, tenancy.machine)
    return _differing(_with_defaults(host), {"metadata": metadata, "spec": spec})


def deprovisioning(host: BareMetalHost, tenancy: Tenancy, cleaning: str, *, fast_track: bool) -> Patch:
    """What is left to take away. The cleaning mode is in the same patch, as the operator acts at once."""
    cleaning = cleaning or host.spec.automated_cleaning_mode
    stays_on = host.spec.disable_power_off or (fast_track and cleaning != "disabled")
    spec = {**dict.fromkeys(_CONTENTS), "online": stays_on, "automatedCleaningMode": cleaning}
    annotations = _unpausing(host, tenancy) | ({IMAGE_FOR: tenancy.machine} if host.has_image else {})
    return _differing(_with_defaults(host), {"metadata": {"annotations": annotations}, "spec": spec})


def is_deprovisioned(host: BareMetalHost, tenancy: Tenancy) -> bool:
    """Whether nothing of the machine can be running on the host, so that its addresses may go."""
    if host.state == "externally provisioned":
        return not host.status.powered_on
    if tenancy.offered_to or tenancy.was_provisioned(host):
        return host.state in _EMPTY
    return not host.is_in_use


def releasing(host: BareMetalHost, tenancy: Tenancy, reserve_for: str) -> Patch:
    """A reserved host names the Cluster, so that it looks taken to every other consumer."""
    kind = kind_of(Cluster)
    consumer = consumer_patch(kind.api_version, kind.name, host.namespace, tenancy.cluster)
    return {
        "metadata": {
            "labels": {CLUSTER_NAME: None, NODE_REUSE: reserve_for or None},
            "annotations": {BLOCK_MOVE: None, IMAGE_FOR: None},
            **disowning(host, tenancy.machine),
        },
        "spec": {"consumerRef": consumer if reserve_for else None},
    }


def disowning(host: BareMetalHost, machine: str) -> Patch:
    """Upstream 1.13 makes the machine an owner, so the garbage collector would delete the host with it."""
    kind, owners = kind_of(Metal3Machine), host.metadata.owner_references
    others = [
        each for each in owners if (each.group, each.kind, each.name) != (kind.group, kind.name, machine)
    ]
    return {"ownerReferences": to_json(others) or None} if len(others) < len(owners) else {}


def differences(have: Any, patch: Patch, path: str = "") -> Iterator[Difference]:
    for key, value in patch.items():
        before = (have or {}).get(key)
        if isinstance(value, dict):
            yield from differences(before, value, f"{path}{key}.")
        else:
            yield Difference(path + key, before, value)


def _unpausing(host: BareMetalHost, tenancy: Tenancy) -> Patch:
    is_ours = host.metadata.annotations.get(HOST_PAUSED) == PAUSED_BY_US
    return (
        {HOST_PAUSED: None} if is_ours and host.metadata.labels.get(CLUSTER_NAME) == tenancy.cluster else {}
    )


def _with_defaults(host: BareMetalHost) -> Patch:
    whole: Patch = to_json(host)
    stated = {"online": host.spec.online, "automatedCleaningMode": host.spec.automated_cleaning_mode}
    return whole | {"spec": whole.get("spec", {}) | stated}


def _differing(have: Patch, wanted: Patch) -> Patch:
    patch: Patch = {}
    for key, value in wanted.items():
        if isinstance(value, dict):
            if inner := _differing(have.get(key) or {}, value):
                patch[key] = inner
        elif have.get(key) != value:
            patch[key] = value
    return patch
