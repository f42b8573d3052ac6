"""The OpenStackServer of a machine or a bastion, as a child."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from tenure import Context, Meta, Owned, Resource, Wait, find_condition, replace, to_json
from tenure.controllers.openstack.models.machine import OpenStackServer
from tenure.controllers.openstack.models.machine_spec import ServerSpec
from tenure.controllers.openstack.servers.conditions import INSTANCE, NOT_FOUND, NOT_READY
from tenure.controllers.openstack.steps.owner import owner_named

T = TypeVar("T", bound=Resource)

DELETED = "InstanceDeleted"

_A_CHANGE_WAKES_US = 600.0


def server_of(owner: type[T], name: Callable[[T], str], *, last: bool = False) -> Owned[OpenStackServer]:
    """It goes only with its owner or by `ctx.discard`, never because a reconcile did not ask for it."""

    def accepts(parent: T, child: OpenStackServer) -> bool:
        # A user may give a server that stands alone the same owner, to have it collected with that.
        is_current = any(each.uid == parent.metadata.uid for each in child.metadata.owner_references)
        return child.name == name(parent) and (is_current or not child.deleting)

    return Owned(
        OpenStackServer,
        adopt=lambda child: owner_named(child, owner),
        accepts=accepts,
        finalizer="",  # Upstream would not remove one of ours after a hand-back.
        immutable=True,
        prune=False,
        last=last,
    )


async def ensure(ctx: Context, metadata: Meta, spec: ServerSpec) -> OpenStackServer:
    """Of an existing server's spec, only the credentials are brought up to date."""
    server = await ctx.owns(OpenStackServer(metadata=metadata, spec=spec))
    identity = replace(spec.identity_ref, region=server.spec.identity_ref.region)
    if server.spec.identity_ref != identity:
        await ctx.patch(server, {"spec": {"identityRef": {**to_json(identity), "type": identity.type}}})
    return server


def wait_until_active(server: OpenStackServer) -> None:
    """While the server merely cannot be read, it counts as what it last was."""
    if not (server.status.ready and server.status.instance_id):
        raise trouble(server, INSTANCE) or Wait(
            NOT_READY, f"waiting for {server.ref}", seconds=_A_CHANGE_WAKES_US
        )


def trouble(server: OpenStackServer, type: str) -> Wait | None:
    found = find_condition(server.status.conditions, type)
    if found is None or found.status == "True":
        return None
    reason = DELETED if found.reason == NOT_FOUND else found.reason
    return Wait(reason, found.message or f"waiting for {server.ref}", seconds=_A_CHANGE_WAKES_US)
