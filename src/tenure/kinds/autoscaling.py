"""The `autoscaling` types of Kubernetes. Written by `make kinds`."""

from datetime import datetime

from tenure import Model, Resource, resource
from tenure.kinds import meta


class HPAScalingPolicy(Model):
    period_seconds: int
    type: str
    value: int


class HPAScalingRules(Model):
    policies: tuple[HPAScalingPolicy, ...] | None = None
    select_policy: str | None = None
    stabilization_window_seconds: int | None = None
    tolerance: str | None = None


class HorizontalPodAutoscalerBehavior(Model):
    scale_down: HPAScalingRules | None = None
    scale_up: HPAScalingRules | None = None


class MetricTarget(Model):
    average_utilization: int | None = None
    average_value: str | None = None
    type: str
    value: str | None = None


class ContainerResourceMetricSource(Model):
    container: str
    name: str
    target: MetricTarget


class MetricIdentifier(Model):
    name: str
    selector: meta.LabelSelector | None = None


class ExternalMetricSource(Model):
    metric: MetricIdentifier
    target: MetricTarget


class CrossVersionObjectReference(Model):
    api_version: str | None = None
    kind: str
    name: str


class ObjectMetricSource(Model):
    described_object: CrossVersionObjectReference
    metric: MetricIdentifier
    target: MetricTarget


class PodsMetricSource(Model):
    metric: MetricIdentifier
    target: MetricTarget


class ResourceMetricSource(Model):
    name: str
    target: MetricTarget


class MetricSpec(Model):
    container_resource: ContainerResourceMetricSource | None = None
    external: ExternalMetricSource | None = None
    object: ObjectMetricSource | None = None
    pods: PodsMetricSource | None = None
    resource: ResourceMetricSource | None = None
    type: str


class HorizontalPodAutoscalerSpec(Model):
    behavior: HorizontalPodAutoscalerBehavior | None = None
    max_replicas: int
    metrics: tuple[MetricSpec, ...] | None = None
    min_replicas: int | None = None
    scale_target_ref: CrossVersionObjectReference


class HorizontalPodAutoscalerCondition(Model):
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class MetricValueStatus(Model):
    average_utilization: int | None = None
    average_value: str | None = None
    value: str | None = None


class ContainerResourceMetricStatus(Model):
    container: str
    current: MetricValueStatus
    name: str


class ExternalMetricStatus(Model):
    current: MetricValueStatus
    metric: MetricIdentifier


class ObjectMetricStatus(Model):
    current: MetricValueStatus
    described_object: CrossVersionObjectReference
    metric: MetricIdentifier


class PodsMetricStatus(Model):
    current: MetricValueStatus
    metric: MetricIdentifier


class ResourceMetricStatus(Model):
    current: MetricValueStatus
    name: str


class MetricStatus(Model):
    container_resource: ContainerResourceMetricStatus | None = None
    external: ExternalMetricStatus | None = None
    object: ObjectMetricStatus | None = None
    pods: PodsMetricStatus | None = None
    resource: ResourceMetricStatus | None = None
    type: str


class HorizontalPodAutoscalerStatus(Model):
    conditions: tuple[HorizontalPodAutoscalerCondition, ...] | None = None
    current_metrics: tuple[MetricStatus, ...] | None = None
    current_replicas: int | None = None
    desired_replicas: int
    last_scale_time: datetime | None = None
    observed_generation: int | None = None


@resource("autoscaling/v2")
class HorizontalPodAutoscaler(Resource):
    spec: HorizontalPodAutoscalerSpec | None = None
    status: HorizontalPodAutoscalerStatus | None = None
