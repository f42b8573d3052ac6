"""The specs and statuses of `elbv2`. Written by `make aws-models`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from tenure import field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class SubnetMapping(Shape):
    allocation_id: str | None = None
    ipv6_address: str | None = None
    private_ipv4_address: str | None = None
    subnet_id: str | None = None
    subnet_ref: Annotated[Reference | None, Link(linked.SUBNET, "subnet_id")] = None


class Attribute(Shape):
    key: str | None = None
    value: str | None = None


class LoadBalancerSpec(Shape):
    name: str | None = None
    subnets: tuple[str, ...] = ()
    subnet_mappings: tuple[SubnetMapping, ...] = ()
    security_groups: tuple[str, ...] = ()
    scheme: str | None = None
    tags: tuple[Tag, ...] = ()
    type: str | None = None
    ip_address_type: str | None = None
    customer_owned_ipv4_pool: str | None = None
    enable_prefix_for_ipv6_source_nat: str | None = field(default=None, name="enablePrefixForIPv6SourceNAT")
    attributes: tuple[Attribute, ...] = ()
    security_group_refs: Annotated[tuple[Reference, ...], Link(linked.SECURITY_GROUP, "security_groups")] = ()
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnets")] = ()


class LoadBalancerAddress(Shape):
    allocation_id: str | None = None
    ip_address: str | None = None
    ipv6_address: str | None = None
    private_ipv4_address: str | None = None


class AvailabilityZone(Shape):
    zone_name: str | None = None
    subnet_id: str | None = None
    outpost_id: str | None = None
    load_balancer_addresses: tuple[LoadBalancerAddress, ...] = ()


class LoadBalancerState(Shape):
    code: str | None = None
    reason: str | None = None


class LoadBalancerStatus(AckStatus):
    availability_zones: tuple[AvailabilityZone, ...] = ()
    canonical_hosted_zone_id: str | None = None
    created_time: datetime | None = None
    dns_name: str | None = None
    enforce_security_group_inbound_rules_on_private_link_traffic: str | None = None
    state: LoadBalancerState | None = None
    vpc_id: str | None = None


class Certificate(Shape):
    certificate_arn: str | None = None
    is_default: bool | None = None


class AuthenticateOidcActionConfig(Shape):
    issuer: str | None = None
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    user_info_endpoint: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    session_cookie_name: str | None = None
    scope: str | None = None
    session_timeout: int | None = None
    authentication_request_extra_params: Mapping[str, str] | None = None
    on_unauthenticated_request: str | None = None
    use_existing_client_secret: bool | None = None


class AuthenticateCognitoActionConfig(Shape):
    user_pool_arn: str | None = None
    user_pool_client_id: str | None = None
    user_pool_domain: str | None = None
    session_cookie_name: str | None = None
    scope: str | None = None
    session_timeout: int | None = None
    authentication_request_extra_params: Mapping[str, str] | None = None
    on_unauthenticated_request: str | None = None


class RedirectActionConfig(Shape):
    protocol: str | None = None
    port: str | None = None
    host: str | None = None
    path: str | None = None
    query: str | None = None
    status_code: str | None = None


class FixedResponseActionConfig(Shape):
    message_body: str | None = None
    status_code: str | None = None
    content_type: str | None = None


class TargetGroupTuple(Shape):
    target_group_arn: str | None = None
    weight: int | None = None
    target_group_ref: Annotated[Reference | None, Link(linked.TARGET_GROUP, "target_group_arn")] = None


class TargetGroupStickinessConfig(Shape):
    enabled: bool | None = None
    duration_seconds: int | None = None


class ForwardActionConfig(Shape):
    target_groups: tuple[TargetGroupTuple, ...] = ()
    target_group_stickiness_config: TargetGroupStickinessConfig | None = None


class Action(Shape):
    type: str | None = None
    target_group_arn: str | None = None
    authenticate_oidc_config: AuthenticateOidcActionConfig | None = field(
        default=None, name="authenticateOIDCConfig"
    )
    authenticate_cognito_config: AuthenticateCognitoActionConfig | None = None
    order: int | None = None
    redirect_config: RedirectActionConfig | None = None
    fixed_response_config: FixedResponseActionConfig | None = None
    forward_config: ForwardActionConfig | None = None
    target_group_ref: Annotated[Reference | None, Link(linked.TARGET_GROUP, "target_group_arn")] = None


class MutualAuthenticationAttributes(Shape):
    ignore_client_certificate_expiry: bool | None = None
    mode: str | None = None
    trust_store_arn: str | None = None


class ListenerSpec(Shape):
    default_actions: tuple[Action, ...]
    load_balancer_arn: str | None = None
    protocol: str | None = None
    port: int | None = None
    ssl_policy: str | None = None
    certificates: tuple[Certificate, ...] = ()
    alpn_policy: tuple[str, ...] = ()
    tags: tuple[Tag, ...] = ()
    mutual_authentication: MutualAuthenticationAttributes | None = None
    load_balancer_ref: Annotated[
        Reference | None, Link(linked.LOAD_BALANCER, "load_balancer_arn", required=True)
    ] = None


class ListenerStatus(AckStatus):
    pass


class HostHeaderConditionConfig(Shape):
    values: tuple[str, ...] = ()


class HttpHeaderConditionConfig(Shape):
    http_header_name: str | None = None
    values: tuple[str, ...] = ()


class QueryStringConditionConfig(Shape):
    values: tuple[Attribute, ...] = ()


class RuleCondition(Shape):
    values: tuple[str, ...] = ()
    host_header_config: HostHeaderConditionConfig | None = None
    path_pattern_config: HostHeaderConditionConfig | None = None
    http_header_config: HttpHeaderConditionConfig | None = None
    query_string_config: QueryStringConditionConfig | None = None
    http_request_method_config: HostHeaderConditionConfig | None = None
    source_ip_config: HostHeaderConditionConfig | None = None
    field: str | None = None


class RuleSpec(Shape):
    actions: tuple[Action, ...]
    conditions: tuple[RuleCondition, ...]
    priority: int
    listener_arn: str | None = None
    tags: tuple[Tag, ...] = ()
    listener_ref: Annotated[Reference | None, Link(linked.LISTENER, "listener_arn", required=True)] = None


class RuleStatus(AckStatus):
    is_default: bool | None = None


class Matcher(Shape):
    http_code: str | None = None
    grpc_code: str | None = None


class TargetDescription(Shape):
    id: str | None = None
    port: int | None = None
    availability_zone: str | None = None


class TargetGroupSpec(Shape):
    name: str
    protocol: str | None = None
    protocol_version: str | None = None
    port: int | None = None
    vpc_id: str | None = None
    health_check_protocol: str | None = None
    health_check_port: str | None = None
    health_check_enabled: bool | None = None
    health_check_path: str | None = None
    health_check_interval_seconds: int | None = None
    health_check_timeout_seconds: int | None = None
    healthy_threshold_count: int | None = None
    unhealthy_threshold_count: int | None = None
    matcher: Matcher | None = None
    target_type: str | None = None
    tags: tuple[Tag, ...] = ()
    ip_address_type: str | None = None
    attributes: tuple[Attribute, ...] = ()
    targets: tuple[TargetDescription, ...] = ()
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id")] = None


class TargetGroupStatus(AckStatus):
    load_balancer_arns: tuple[str, ...] = ()
