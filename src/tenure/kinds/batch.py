"""The `batch` types of Kubernetes. Written by `make kinds`."""

from datetime import datetime

from tenure import Meta, Model, Resource, resource
from tenure.kinds import core, meta


class PodFailurePolicyOnExitCodesRequirement(Model):
    container_name: str | None = None
    operator: str
    values: tuple[int, ...] | None = None


class PodFailurePolicyOnPodConditionsPattern(Model):
    status: str
    type: str


class PodFailurePolicyRule(Model):
    action: str
    on_exit_codes: PodFailurePolicyOnExitCodesRequirement | None = None
    on_pod_conditions: tuple[PodFailurePolicyOnPodConditionsPattern, ...] | None = None


class PodFailurePolicy(Model):
    rules: tuple[PodFailurePolicyRule, ...] | None = None


class SuccessPolicyRule(Model):
    succeeded_count: int | None = None
    succeeded_indexes: str | None = None


class SuccessPolicy(Model):
    rules: tuple[SuccessPolicyRule, ...] | None = None


class JobSpec(Model):
    active_deadline_seconds: int | None = None
    backoff_limit: int | None = None
    backoff_limit_per_index: int | None = None
    completion_mode: str | None = None
    completions: int | None = None
    managed_by: str | None = None
    manual_selector: bool | None = None
    max_failed_indexes: int | None = None
    parallelism: int | None = None
    pod_failure_policy: PodFailurePolicy | None = None
    pod_replacement_policy: str | None = None
    selector: meta.LabelSelector | None = None
    success_policy: SuccessPolicy | None = None
    suspend: bool | None = None
    template: core.PodTemplateSpec
    ttl_seconds_after_finished: int | None = None


class JobCondition(Model):
    last_probe_time: datetime | None = None
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class UncountedTerminatedPods(Model):
    failed: tuple[str, ...] | None = None
    succeeded: tuple[str, ...] | None = None


class JobStatus(Model):
    active: int | None = None
    completed_indexes: str | None = None
    completion_time: datetime | None = None
    conditions: tuple[JobCondition, ...] | None = None
    failed: int | None = None
    failed_indexes: str | None = None
    ready: int | None = None
    start_time: datetime | None = None
    succeeded: int | None = None
    terminating: int | None = None
    uncounted_terminated_pods: UncountedTerminatedPods | None = None


@resource("batch/v1")
class Job(Resource):
    spec: JobSpec | None = None
    status: JobStatus | None = None


class JobTemplateSpec(Model):
    metadata: Meta | None = None
    spec: JobSpec | None = None


class CronJobSpec(Model):
    concurrency_policy: str | None = None
    failed_jobs_history_limit: int | None = None
    job_template: JobTemplateSpec
    schedule: str
    starting_deadline_seconds: int | None = None
    successful_jobs_history_limit: int | None = None
    suspend: bool | None = None
    time_zone: str | None = None


class CronJobStatus(Model):
    active: tuple[core.ObjectReference, ...] | None = None
    last_schedule_time: datetime | None = None
    last_successful_time: datetime | None = None


@resource("batch/v1")
class CronJob(Resource):
    spec: CronJobSpec | None = None
    status: CronJobStatus | None = None
