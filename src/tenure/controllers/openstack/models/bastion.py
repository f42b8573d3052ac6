"""Reading `bastion.spec`. The CRD takes anything there, so a mistake must not make the cluster unreadable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec.structs import fields

from tenure import Model, Problem, from_json
from tenure.controllers.openstack.models import machine_rules
from tenure.controllers.openstack.models.machine_spec import MachineSpec
from tenure.controllers.openstack.models.spec import Bastion

_PATH = "spec.bastion.spec"


def machine_of(bastion: Bastion) -> tuple[MachineSpec | None, list[Problem]]:
    """The spec, or else why it cannot be used."""
    if not bastion.spec:
        return None, [Problem(_PATH, "is required while the bastion is enabled")]
    try:
        spec = from_json(bastion.spec, MachineSpec)
    except ValueError as error:
        return None, [Problem(_PATH, str(error))]
    problems = [*_unknown(spec, bastion.spec, _PATH), *machine_rules.of_machine(spec, _PATH)]
    return None if problems else spec, problems


def _unknown(read: object, written: Any, path: str) -> Iterator[Problem]:
    if isinstance(read, tuple):
        for i, pair in enumerate(zip(read, written, strict=True)):
            yield from _unknown(*pair, f"{path}[{i}]")
    elif isinstance(read, Model):
        names = {field.encode_name: field.name for field in fields(read)}  # type: ignore[arg-type]
        for key, value in written.items():
            if key in names:
                yield from _unknown(getattr(read, names[key]), value, f"{path}.{key}")
            else:
                yield Problem(f"{path}.{key}", "is not a field of a machine")
