"""The parts that Cluster API's contract gives to both clusters and machines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from tenure import Column, Condition, Conditions, Model, find_condition, merge_conditions, replace

CONTRACT_LABELS = {"cluster.x-k8s.io/v1beta1": "v1beta1", "cluster.x-k8s.io/v1beta2": "v1beta2"}
COLUMNS = [
    Column("Cluster", ".metadata.labels.cluster\\.x-k8s\\.io/cluster-name"),
    Column("Provisioned", ".status.initialization.provisioned", "boolean"),
    Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
]


class TemplateMeta(Model):
    """The metadata of the objects that are made from a template."""

    labels: Mapping[str, str] = {}
    """Their labels."""
    annotations: Mapping[str, str] = {}
    """Their annotations."""


class Initialization(Model):
    """What Cluster API waits for."""

    provisioned: bool | None = None
    """The object has been ready once. This never goes back."""


class OldCondition(Model):
    """A condition in the form of v1beta1."""

    type: str
    """The aspect."""
    status: str
    """Whether it holds."""
    severity: str = ""
    """How much it matters that it does not."""
    reason: str = ""
    """Why, as one word."""
    message: str = ""
    """Why, as a sentence."""
    last_transition_time: datetime | None = None
    """When the status last changed."""


class OldStatus(Model):
    """What v1beta1 has directly in its status."""

    conditions: tuple[OldCondition, ...] = ()
    """The conditions under their earlier names."""
    failure_reason: str | None = None
    """Tenure never sets this, since no failure is final."""
    failure_message: str | None = None
    """Tenure never sets this either."""


class Deprecated(Model):
    """Fields that go when v1beta1 does."""

    v1beta1: OldStatus | None = None


class ContractStatus(Model):
    """What the statuses of clusters and machines share."""

    initialization: Initialization | None = None
    conditions: Conditions = ()
    """The state of the object. Ready says what it is waiting for, during deletion too."""
    deprecated: Deprecated | None = None
    last_updated: datetime | None = None
    """When the status last changed."""

    @property
    def provisioned(self) -> bool:
        return bool(self.initialization and self.initialization.provisioned)


S = TypeVar("S", bound=ContractStatus)

PROVISIONED = Initialization(provisioned=True)


def condition(type: str, holds: bool, reason: str, message: str = "") -> Condition:
    return Condition(type=type, status="True" if holds else "False", reason=reason, message=message)


def with_conditions(
    status: S, stored: S, changes: Iterable[Condition], generation: int, old_names: Mapping[str, str]
) -> S:
    """The status to store. `old_names` maps each condition of v1beta1 to the one that it repeats."""
    conditions = merge_conditions(stored.conditions, changes, generation)
    old = tuple(
        _as_old(name, found)
        for name, type in old_names.items()
        if (found := find_condition(conditions, type))
    )
    deprecated = Deprecated(v1beta1=OldStatus(conditions=old)) if old else stored.deprecated
    status = replace(status, conditions=conditions, deprecated=deprecated, last_updated=stored.last_updated)
    if status == stored:
        return stored
    return replace(status, last_updated=datetime.now(UTC).replace(microsecond=0))


def _as_old(name: str, new: Condition) -> OldCondition:
    old = OldCondition(type=name, status=new.status, last_transition_time=new.last_transition_time)
    if new.status == "True":
        return old
    return replace(old, severity="Info", reason=new.reason[:256], message=new.message[:10240])
