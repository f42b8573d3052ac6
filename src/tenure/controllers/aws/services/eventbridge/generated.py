"""The specs and statuses of `eventbridge`. Written by `make aws-models`."""

from collections.abc import Mapping
from typing import Annotated

from tenure import IMMUTABLE, field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class EventBusSpec(Shape):
    name: Annotated[str, IMMUTABLE]
    event_source_name: str | None = None
    tags: tuple[Tag, ...] = ()


class EventBusStatus(AckStatus):
    pass


class InputTransformer(Shape):
    input_paths_map: Mapping[str, str] | None = None
    input_template: str | None = None


class KinesisParameters(Shape):
    partition_key_path: str | None = None


class RunCommandTarget(Shape):
    key: str | None = None
    values: tuple[str, ...] = ()


class RunCommandParameters(Shape):
    run_command_targets: tuple[RunCommandTarget, ...] = ()


class AwsVpcConfiguration(Shape):
    subnets: tuple[str, ...] = ()
    security_groups: tuple[str, ...] = ()
    assign_public_ip: str | None = None


class NetworkConfiguration(Shape):
    aws_vpc_configuration: AwsVpcConfiguration | None = None


class CapacityProviderStrategyItem(Shape):
    capacity_provider: str | None = None
    weight: int | None = None
    base: int | None = None


class PlacementConstraint(Shape):
    expression: str | None = None
    type_: str | None = field(default=None, name="type_")


class PlacementStrategy(Shape):
    type_: str | None = field(default=None, name="type_")
    field: str | None = None


class EcsParameters(Shape):
    task_definition_arn: str | None = None
    task_count: int | None = None
    launch_type: str | None = None
    network_configuration: NetworkConfiguration | None = None
    platform_version: str | None = None
    group: str | None = None
    capacity_provider_strategy: tuple[CapacityProviderStrategyItem, ...] = ()
    enable_ecs_managed_tags: bool | None = field(default=None, name="enableECSManagedTags")
    enable_execute_command: bool | None = None
    placement_constraints: tuple[PlacementConstraint, ...] = ()
    placement_strategy: tuple[PlacementStrategy, ...] = ()
    propagate_tags: str | None = None
    reference_id: str | None = None
    tags: tuple[Tag, ...] = ()


class BatchArrayProperties(Shape):
    size: int | None = None


class BatchRetryStrategy(Shape):
    attempts: int | None = None


class BatchParameters(Shape):
    job_definition: str | None = None
    job_name: str | None = None
    array_properties: BatchArrayProperties | None = None
    retry_strategy: BatchRetryStrategy | None = None


class SqsParameters(Shape):
    message_group_id: str | None = None


class HttpParameters(Shape):
    path_parameter_values: tuple[str, ...] = ()
    header_parameters: Mapping[str, str] | None = None
    query_string_parameters: Mapping[str, str] | None = None


class RedshiftDataParameters(Shape):
    secret_manager_arn: str | None = None
    database: str | None = None
    db_user: str | None = None
    sql: str | None = None
    statement_name: str | None = None
    with_event: bool | None = None
    sqls: tuple[str, ...] = ()


class SageMakerPipelineParameter(Shape):
    name: str | None = None
    value: str | None = None


class SageMakerPipelineParameters(Shape):
    pipeline_parameter_list: tuple[SageMakerPipelineParameter, ...] = ()


class DeadLetterConfig(Shape):
    arn: str | None = None


class RetryPolicy(Shape):
    maximum_retry_attempts: int | None = None
    maximum_event_age_in_seconds: int | None = None


class Target(Shape):
    id: str | None = None
    arn: str | None = None
    role_arn: str | None = None
    input: str | None = None
    input_path: str | None = None
    input_transformer: InputTransformer | None = None
    kinesis_parameters: KinesisParameters | None = None
    run_command_parameters: RunCommandParameters | None = None
    ecs_parameters: EcsParameters | None = None
    batch_parameters: BatchParameters | None = None
    sqs_parameters: SqsParameters | None = None
    http_parameters: HttpParameters | None = None
    redshift_data_parameters: RedshiftDataParameters | None = None
    sage_maker_pipeline_parameters: SageMakerPipelineParameters | None = None
    dead_letter_config: DeadLetterConfig | None = None
    retry_policy: RetryPolicy | None = None


class RuleSpec(Shape):
    name: Annotated[str, IMMUTABLE]
    schedule_expression: str | None = None
    event_pattern: str | None = None
    state: str | None = None
    description: str | None = None
    role_arn: str | None = None
    tags: tuple[Tag, ...] = ()
    event_bus_name: Annotated[str, IMMUTABLE] | None = None
    targets: tuple[Target, ...] = ()
    event_bus_ref: Annotated[Reference | None, Link(linked.EVENT_BUS, "event_bus_name")] = None
    role_ref: Annotated[Reference | None, Link(linked.ROLE, "role_arn")] = None


class RuleStatus(AckStatus):
    pass
