"""The `apps` types of Kubernetes. Written by `make kinds`."""

from datetime import datetime

from tenure import Model, Resource, resource
from tenure.kinds import core, meta


class RollingUpdateDeployment(Model):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None


class DeploymentStrategy(Model):
    rolling_update: RollingUpdateDeployment | None = None
    type: str | None = None


class DeploymentSpec(Model):
    min_ready_seconds: int | None = None
    paused: bool | None = None
    progress_deadline_seconds: int | None = None
    replicas: int | None = None
    revision_history_limit: int | None = None
    selector: meta.LabelSelector
    strategy: DeploymentStrategy | None = None
    template: core.PodTemplateSpec


class DeploymentCondition(Model):
    last_transition_time: datetime | None = None
    last_update_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class DeploymentStatus(Model):
    available_replicas: int | None = None
    collision_count: int | None = None
    conditions: tuple[DeploymentCondition, ...] | None = None
    observed_generation: int | None = None
    ready_replicas: int | None = None
    replicas: int | None = None
    terminating_replicas: int | None = None
    unavailable_replicas: int | None = None
    updated_replicas: int | None = None


@resource("apps/v1")
class Deployment(Resource):
    spec: DeploymentSpec | None = None
    status: DeploymentStatus | None = None


class StatefulSetOrdinals(Model):
    start: int | None = None


class StatefulSetPersistentVolumeClaimRetentionPolicy(Model):
    when_deleted: str | None = None
    when_scaled: str | None = None


class RollingUpdateStatefulSetStrategy(Model):
    max_unavailable: int | str | None = None
    partition: int | None = None


class StatefulSetUpdateStrategy(Model):
    rolling_update: RollingUpdateStatefulSetStrategy | None = None
    type: str | None = None


class StatefulSetSpec(Model):
    min_ready_seconds: int | None = None
    ordinals: StatefulSetOrdinals | None = None
    persistent_volume_claim_retention_policy: StatefulSetPersistentVolumeClaimRetentionPolicy | None = None
    pod_management_policy: str | None = None
    replicas: int | None = None
    revision_history_limit: int | None = None
    selector: meta.LabelSelector
    service_name: str | None = None
    template: core.PodTemplateSpec
    update_strategy: StatefulSetUpdateStrategy | None = None
    volume_claim_templates: tuple[core.PersistentVolumeClaim, ...] | None = None


class StatefulSetCondition(Model):
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class StatefulSetStatus(Model):
    available_replicas: int | None = None
    collision_count: int | None = None
    conditions: tuple[StatefulSetCondition, ...] | None = None
    current_replicas: int | None = None
    current_revision: str | None = None
    observed_generation: int | None = None
    ready_replicas: int | None = None
    replicas: int
    update_revision: str | None = None
    updated_replicas: int | None = None


@resource("apps/v1")
class StatefulSet(Resource):
    spec: StatefulSetSpec | None = None
    status: StatefulSetStatus | None = None


class RollingUpdateDaemonSet(Model):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None


class DaemonSetUpdateStrategy(Model):
    rolling_update: RollingUpdateDaemonSet | None = None
    type: str | None = None


class DaemonSetSpec(Model):
    min_ready_seconds: int | None = None
    revision_history_limit: int | None = None
    selector: meta.LabelSelector
    template: core.PodTemplateSpec
    update_strategy: DaemonSetUpdateStrategy | None = None


class DaemonSetCondition(Model):
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class DaemonSetStatus(Model):
    collision_count: int | None = None
    conditions: tuple[DaemonSetCondition, ...] | None = None
    current_number_scheduled: int
    desired_number_scheduled: int
    number_available: int | None = None
    number_misscheduled: int
    number_ready: int
    number_unavailable: int | None = None
    observed_generation: int | None = None
    updated_number_scheduled: int | None = None


@resource("apps/v1")
class DaemonSet(Resource):
    spec: DaemonSetSpec | None = None
    status: DaemonSetStatus | None = None


class ReplicaSetSpec(Model):
    min_ready_seconds: int | None = None
    replicas: int | None = None
    selector: meta.LabelSelector
    template: core.PodTemplateSpec | None = None


class ReplicaSetCondition(Model):
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class ReplicaSetStatus(Model):
    available_replicas: int | None = None
    conditions: tuple[ReplicaSetCondition, ...] | None = None
    fully_labeled_replicas: int | None = None
    observed_generation: int | None = None
    ready_replicas: int | None = None
    replicas: int
    terminating_replicas: int | None = None


@resource("apps/v1")
class ReplicaSet(Resource):
    spec: ReplicaSetSpec | None = None
    status: ReplicaSetStatus | None = None
