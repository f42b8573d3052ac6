"""The `policy` types of Kubernetes. Written by `make kinds`."""

from collections.abc import Mapping
from datetime import datetime

from tenure import Model, Resource, resource
from tenure.kinds import meta


class PodDisruptionBudgetSpec(Model):
    max_unavailable: int | str | None = None
    min_available: int | str | None = None
    selector: meta.LabelSelector | None = None
    unhealthy_pod_eviction_policy: str | None = None


class PodDisruptionBudgetStatus(Model):
    conditions: tuple[meta.Condition, ...] | None = None
    current_healthy: int
    desired_healthy: int
    disrupted_pods: Mapping[str, datetime] | None = None
    disruptions_allowed: int
    expected_pods: int
    observed_generation: int | None = None


@resource("policy/v1")
class PodDisruptionBudget(Resource):
    spec: PodDisruptionBudgetSpec | None = None
    status: PodDisruptionBudgetStatus | None = None
