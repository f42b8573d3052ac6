"""The `meta` types of Kubernetes. Written by `make kinds`."""

from collections.abc import Mapping
from datetime import datetime

from tenure import Model


class LabelSelectorRequirement(Model):
    key: str
    operator: str
    values: tuple[str, ...] | None = None


class LabelSelector(Model):
    match_expressions: tuple[LabelSelectorRequirement, ...] | None = None
    match_labels: Mapping[str, str] | None = None


class Condition(Model):
    last_transition_time: datetime | None = None
    message: str
    observed_generation: int | None = None
    reason: str
    status: str
    type: str
