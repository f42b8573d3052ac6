"""Finding a provisioned host's Node, and giving both the Node and the machine their provider ID."""

from __future__ import annotations

import dataclasses
from datetime import UTC, datetime, timedelta

from tenure import Context, Failure, TenureError, find_condition
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.machines.status import Pending
from tenure.controllers.metal3.models.hosts import UUID_LABEL, BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.neighbours.workload import (
    HOSTNAME_LABEL,
    Node,
    NodeTable,
    SharedNodes,
    Workload,
)

_SOONEST_LOOK, _LATEST_LOOK = 1.0, 15.0


@dataclasses.dataclass(frozen=True)
class Search:
    """What is known of one machine's Node."""

    provider_id: str
    """The machine's own, or else the one that it is to get."""
    other_id: str
    """`metal3://<host UID>`, which a Node may have from a template for upstream's releases up to 1.13."""
    host_uid: str
    hostname: str
    """Empty unless the Node may be recognised by it."""
    may_write: bool
    """False if a cloud provider sets the IDs."""

    def node_in(self, nodes: NodeTable) -> Node | None:
        """Raises a Failure if the Nodes contradict each other or the machine."""
        for id in (self.provider_id, self.other_id):
            if found := nodes.with_id(id):
                return found[0]
        if not self.may_write:
            return None
        for label, value in ((UUID_LABEL, self.host_uid), (HOSTNAME_LABEL, self.hostname)):
            match nodes.labelled(label, value):
                case [node] if not node.spec.provider_id:
                    return node
                case [node]:
                    problem = f"has the providerID {node.spec.provider_id}, and not {self.provider_id}"
                    raise Failure("NodeConflict", f"Node {node.name}, labelled {label}={value}, {problem}")
                case [_, *_] as several:
                    names = ", ".join(node.name for node in several[:5])
                    raise Failure("NodeConflict", f"several Nodes are labelled {label}={value}: {names}")
        return None

    @property
    def sought(self) -> str:
        by_label = f"the label {UUID_LABEL}={self.host_uid} or " if self.may_write else ""
        return f"a Node with {by_label}the providerID {self.provider_id}"


async def provider_id(
    metal3_machine: Metal3Machine,
    machine: Machine,
    host: BareMetalHost,
    shared: SharedNodes,
    ctx: Context,
    *,
    cloud_provider: bool,
) -> str:
    """The ID, once the machine may be called provisioned. An ID that the machine has is never changed."""
    given = metal3_machine.spec.provider_id
    # A Machine that brings its own bootstrap data may get its Node only once it is provisioned.
    self_made = not (machine.spec.bootstrap.config_ref or cloud_provider)
    search = Search(
        provider_id=given or f"metal3://{host.namespace}/{host.name}/{metal3_machine.name}",
        other_id="" if given else f"metal3://{host.metadata.uid}",
        host_uid=host.metadata.uid,
        hostname=host.status.hardware.hostname if self_made else "",
        may_write=not cloud_provider,
    )
    if given and (cloud_provider or (await ctx.need(Machine, machine.name)).status.node_ref):
        return given
    seconds = _seconds_to_next_look(metal3_machine)
    try:
        if found := await _name_the_node(search, await Workload.of(machine.spec.cluster_name, ctx), shared):
            return found
        why = f"waiting for {search.sought}"
    except Failure as conflict:
        if not given:
            raise Pending("NodeConflict", str(conflict), seconds=seconds) from None
        why = str(conflict)
    except TenureError as error:
        why = f"waiting for {search.sought}, but the workload cluster cannot be used: {error}"
    if not (given or self_made):
        raise Pending("WaitingForNode", why, seconds=seconds)
    ctx.wake_at(datetime.now(UTC) + timedelta(seconds=seconds))
    return search.provider_id


def _seconds_to_next_look(machine: Metal3Machine) -> float:
    """Nodes are not watched. Looking again after a tenth of the time waited finds one soon enough."""
    ready, now = find_condition(machine.status.conditions, "Ready"), datetime.now(UTC)
    since = ready.last_transition_time if ready else None
    return min(max((now - (since or now)).total_seconds() / 10, _SOONEST_LOOK), _LATEST_LOOK)


async def _name_the_node(search: Search, workload: Workload, shared: SharedNodes) -> str:
    """The ID that the Node has in the end. Empty if there is no Node yet."""
    node = search.node_in(await shared.table(workload))
    if node and not node.spec.provider_id:
        await shared.name(workload, node, search.provider_id)
        return search.provider_id
    return node.spec.provider_id if node else ""
