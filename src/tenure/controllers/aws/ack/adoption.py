"""What an object's annotations allow a reconcile to do."""

from __future__ import annotations

import dataclasses
from typing import Any

from tenure import Adopt, Model
from tenure.controllers.aws.connection.errors import terminal
from tenure.controllers.aws.drivers.driver import AwsDriver
from tenure.controllers.aws.drivers.ignoring import Path, path_in
from tenure.controllers.aws.models.annotations import (
    ADOPTED,
    ADOPTION_POLICY,
    IGNORE_FIELD_DRIFT,
    IGNORE_FIELDS,
    READ_ONLY,
    is_true,
)
from tenure.controllers.aws.models.objects import AckResource


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    read_only: bool
    creates: bool
    adopt: Adopt | None = None
    imports: bool = False
    """The spec is a placeholder, to be replaced with what AWS has."""
    watched: str | None = None
    """The ID or name of a resource that is looked for without any record."""

    @property
    def enforces(self) -> bool:
        return not (self.read_only or self.imports)


def plan_for(obj: AckResource, driver: AwsDriver[Any], origin: str | None) -> Plan:
    """`origin` is how the object got its resource, according to the ledger. None if it has none."""
    policy, adopted = obj.metadata.annotations.get(ADOPTION_POLICY), is_true(obj, ADOPTED)
    plan = Plan(read_only=is_true(obj, READ_ONLY), creates=not adopted)
    if plan.read_only:
        _need_gate(driver, "ReadOnlyResources", READ_ONLY)
    # After a restore, only the annotation says which resource a read-only object shows.
    adopted = adopted and not (plan.read_only and origin is None and not obj.id)
    if policy is None or (adopted and origin is None):
        return dataclasses.replace(plan, watched=obj.id if plan.read_only and origin is None else None)
    if adopted or origin in ("created", "inherited", "recognised"):
        # This only permits restoring a marker that someone has removed.
        return dataclasses.replace(plan, adopt=Adopt())
    _need_gate(driver, "ResourceAdoption", ADOPTION_POLICY)
    if policy == "adopt" and driver.by_name:
        name = driver.adoptee(obj)
        return dataclasses.replace(plan, adopt=Adopt(), watched=name, imports=True, creates=False)
    if policy == "adopt":
        return dataclasses.replace(plan, adopt=Adopt(driver.adoptee(obj)), imports=True, creates=False)
    id = driver.optional_adoptee(obj)
    if plan.read_only:
        return dataclasses.replace(plan, watched=id)
    return dataclasses.replace(plan, adopt=Adopt(id, or_create=True))


def ignored_fields(obj: AckResource, spec: type[Model], driver: AwsDriver[Any]) -> tuple[Path, ...]:
    """The fields that ACK's annotation or Tenure's tells us to leave as they are in AWS."""
    if IGNORE_FIELD_DRIFT in obj.metadata.annotations:
        _need_gate(driver, "IgnoreFieldDrift", IGNORE_FIELD_DRIFT)
    paths = []
    for key in (IGNORE_FIELD_DRIFT, IGNORE_FIELDS):
        for text in filter(None, map(str.strip, obj.metadata.annotations.get(key, "").split(","))):
            if (path := path_in(spec, text)) is None:
                raise terminal("InvalidAnnotation", f"annotation {key}: the spec has no field {text[:80]!r}")
            paths.append(path)
    return tuple(paths)


def _need_gate(driver: AwsDriver[Any], gate: str, annotation: str) -> None:
    if not driver.cloud.options.gate(gate):
        raise terminal("GateClosed", f"annotation {annotation} needs --feature-gates={gate}=true")
