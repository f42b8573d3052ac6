"""What a machine takes from objects that may have gone before it: its Machine, and its template."""

from __future__ import annotations

from typing import Any, TypeVar

from tenure import Context, Failure, Handle, NotInstalled, Resource, kind_of
from tenure.controllers.capi.cluster import is_paused
from tenure.controllers.metal3.models.machines import Metal3Machine, Metal3MachineTemplate

K = TypeVar("K", bound=Resource)
Reader = Context | Handle[Any]


async def spec_of(model: type[K], name: str, reader: Reader) -> K | None:
    """The object, unless it is missing or cannot be read. Changes to its status wake no living machine."""
    try:
        if isinstance(reader, Context):
            return await reader.get(model, name, status=False) if name else None
        return await reader.get(model, name) if name else None
    except (Failure, NotInstalled):
        return None


def cloned_from(machine: Metal3Machine) -> str:
    annotations, kind = machine.metadata.annotations, kind_of(Metal3MachineTemplate)
    is_ours = annotations.get("cluster.x-k8s.io/cloned-from-groupkind") == f"{kind.name}.{kind.group}"
    return annotations.get("cluster.x-k8s.io/cloned-from-name", "") if is_ours else ""


async def cleaning_mode(machine: Metal3Machine, reader: Reader) -> Any:
    """The mode that the machine's template states, if any."""
    template = await spec_of(Metal3MachineTemplate, cloned_from(machine), reader)
    if template is None or is_paused(template):
        return None
    return template.spec.template.spec.automated_cleaning_mode
