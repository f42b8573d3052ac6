"""The specs and statuses of `ec2`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class VPCSpec(Shape):
    cidr_blocks: tuple[str, ...]
    """The IPv4 blocks. The first is the primary one, and cannot be changed."""
    ipv6_pool: str | None = None
    ipv6_cidr_block: str | None = None
    ipv4_ipam_pool_id: str | None = None
    ipv4_netmask_length: int | None = None
    ipv6_ipam_pool_id: str | None = None
    ipv6_netmask_length: int | None = None
    ipv6_cidr_block_network_border_group: str | None = None
    instance_tenancy: str | None = None
    amazon_provided_ipv6_cidr_block: bool | None = None
    enable_dns_support: bool | None = None
    """Whether Amazon's resolver answers. True if left out."""
    enable_dns_hostnames: bool | None = None
    """Whether instances get DNS names. False if left out."""
    enable_network_address_usage_metrics: bool | None = None
    disallow_security_group_default_rules: bool | None = None
    """Revokes the rules that the default security group comes with. False does not restore them."""
    tags: tuple[Tag, ...] = ()


class VpcCidrBlockState(Shape):
    state: str | None = None
    status_message: str | None = None


class VpcIpv6CidrBlockAssociation(Shape):
    association_id: str | None = None
    ipv6_cidr_block: str | None = None
    ipv6_cidr_block_state: VpcCidrBlockState | None = None
    network_border_group: str | None = None
    ipv6_pool: str | None = None


class VpcCidrBlockAssociation(Shape):
    association_id: str | None = None
    cidr_block: str | None = None
    cidr_block_state: VpcCidrBlockState | None = None


class VPCStatus(AckStatus):
    owner_id: str | None = None
    ipv6_cidr_block_association_set: tuple[VpcIpv6CidrBlockAssociation, ...] = ()
    cidr_block_association_set: tuple[VpcCidrBlockAssociation, ...] = ()
    is_default: bool | None = None
    vpc_id: str | None = None
    state: str | None = None
    dhcp_options_id: str | None = None
    security_group_default_rules_exist: bool | None = None


class SubnetSpec(Shape):
    vpc_id: str | None = None
    cidr_block: str | None = None
    ipv6_native: bool | None = None
    """Whether the subnet has IPv6 alone."""
    availability_zone: str | None = None
    availability_zone_id: str | None = None
    outpost_arn: str | None = None
    map_public_ip_on_launch: bool | None = None
    assign_ipv6_address_on_creation: bool | None = None
    enable_dns64: bool | None = None
    customer_owned_ipv4_pool: str | None = None
    tags: tuple[Tag, ...] = ()
    ipv6_cidr_block: str | None = None
    hostname_type: str | None = None
    """ip-name, which applies if it is left out, or resource-name."""
    route_tables: tuple[str, ...] = ()
    """The ID of the subnet's route table. Without one, the VPC's main table applies."""
    enable_resource_name_dns_a_record: bool | None = None
    enable_resource_name_dns_aaaa_record: bool | None = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None
    route_table_refs: Annotated[tuple[Reference, ...], Link(linked.ROUTE_TABLE, "route_tables")] = ()


class PrivateDnsNameOptionsOnLaunch(Shape):
    hostname_type: str | None = None
    enable_resource_name_dns_a_record: bool | None = None
    enable_resource_name_dns_aaaa_record: bool | None = None


class SubnetIpv6CidrBlockAssociation(Shape):
    association_id: str | None = None
    ipv6_cidr_block: str | None = None
    ipv6_cidr_block_state: VpcCidrBlockState | None = None


class SubnetStatus(AckStatus):
    subnet_id: str | None = None
    state: str | None = None
    owner_id: str | None = None
    available_ip_address_count: int | None = None
    default_for_az: bool | None = None
    enable_lni_at_device_index: int | None = None
    map_customer_owned_ip_on_launch: bool | None = None
    private_dns_name_options_on_launch: PrivateDnsNameOptionsOnLaunch | None = None
    ipv6_cidr_block_association_set: tuple[SubnetIpv6CidrBlockAssociation, ...] = ()


class GroupPair(Shape):
    """Another security group. With no ID, reference or name, it is this one."""

    description: str | None = None
    user_id: str | None = None
    group_name: str | None = None
    group_id: str | None = None
    vpc_id: str | None = None
    vpc_peering_connection_id: str | None = None
    peering_status: str | None = None
    group_ref: Annotated[Reference | None, Link(linked.SECURITY_GROUP, "group_id", mutual=True)] = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id")] = None


class IpRange(Shape):
    description: str | None = None
    cidr_ip: str | None = None


class Ipv6Range(Shape):
    description: str | None = None
    cidr_ipv6: str | None = None


class PrefixList(Shape):
    description: str | None = None
    prefix_list_id: str | None = None


class Permission(Shape):
    """Traffic of one protocol and range of ports, and the peers that it is allowed for."""

    ip_protocol: str | None = None
    from_port: int | None = None
    to_port: int | None = None
    user_id_group_pairs: tuple[GroupPair, ...] = ()
    ip_ranges: tuple[IpRange, ...] = ()
    ipv6_ranges: tuple[Ipv6Range, ...] = ()
    prefix_list_ids: tuple[PrefixList, ...] = ()


class SecurityGroupSpec(Shape):
    name: str
    description: str
    vpc_id: str | None = None
    tags: tuple[Tag, ...] = ()
    ingress_rules: tuple[Permission, ...] = ()
    egress_rules: tuple[Permission, ...] = ()
    """Without any, nothing may leave: AWS's rule that allows everything is revoked."""
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class RevokedSecurityGroupRule(Shape):
    security_group_rule_id: str | None = None
    is_egress: bool | None = None
    ip_protocol: str | None = None
    from_port: int | None = None
    to_port: int | None = None
    cidr_ipv4: str | None = None
    cidr_ipv6: str | None = None
    prefix_list_id: str | None = None
    description: str | None = None
    tags: tuple[Tag, ...] = ()


class SecurityGroupStatus(AckStatus):
    id: str | None = None
    rules: tuple[RevokedSecurityGroupRule, ...] = ()


class InternetGatewaySpec(Shape):
    tags: tuple[Tag, ...] = ()
    vpc: str | None = None
    """The ID of the VPC to attach it to."""
    route_tables: tuple[str, ...] = ()
    """The IDs of the tables that route the traffic which enters through the gateway."""
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc")] = None
    route_table_refs: Annotated[tuple[Reference, ...], Link(linked.ROUTE_TABLE, "route_tables")] = ()


class InternetGatewayAttachment(Shape):
    state: str | None = None
    vpc_id: str | None = None


class InternetGatewayStatus(AckStatus):
    attachments: tuple[InternetGatewayAttachment, ...] = ()
    internet_gateway_id: str | None = None
    owner_id: str | None = None


class Route(Shape):
    """One destination and one target."""

    destination_cidr_block: str | None = None
    destination_ipv6_cidr_block: str | None = None
    destination_prefix_list_id: str | None = None
    egress_only_internet_gateway_id: str | None = None
    gateway_id: str | None = None
    instance_id: str | None = None
    nat_gateway_id: str | None = None
    transit_gateway_id: str | None = None
    local_gateway_id: str | None = None
    carrier_gateway_id: str | None = None
    network_interface_id: str | None = None
    vpc_peering_connection_id: str | None = None
    core_network_arn: str | None = None
    vpc_endpoint_id: str | None = None
    gateway_ref: Annotated[Reference | None, Link(linked.INTERNET_GATEWAY, "gateway_id")] = None
    nat_gateway_ref: Annotated[Reference | None, Link(linked.NAT_GATEWAY, "nat_gateway_id")] = None
    transit_gateway_ref: Annotated[Reference | None, Link(linked.TRANSIT_GATEWAY, "transit_gateway_id")] = (
        None
    )
    vpc_endpoint_ref: Annotated[Reference | None, Link(linked.ENDPOINT, "vpc_endpoint_id")] = None
    vpc_peering_connection_ref: Annotated[
        Reference | None, Link(linked.PEERING, "vpc_peering_connection_id")
    ] = None


class RouteTableSpec(Shape):
    vpc_id: str | None = None
    routes: tuple[Route, ...] = ()
    """Other routes are deleted, except local and propagated ones and those that AWS's services maintain."""
    tags: tuple[Tag, ...] = ()
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class Association(Shape):
    main: bool | None = None
    route_table_association_id: str | None = None
    route_table_id: str | None = None
    subnet_id: str | None = None
    gateway_id: str | None = None
    association_state: VpcCidrBlockState | None = None


class PropagatingVgw(Shape):
    gateway_id: str | None = None


class RouteStatus(Shape):
    destination_prefix_list_id: str | None = None
    egress_only_internet_gateway_id: str | None = None
    gateway_id: str | None = None
    instance_id: str | None = None
    nat_gateway_id: str | None = None
    network_interface_id: str | None = None
    origin: str | None = None
    transit_gateway_id: str | None = None
    vpc_peering_connection_id: str | None = None
    state: str | None = None
    carrier_gateway_id: str | None = None
    core_network_arn: str | None = None
    local_gateway_id: str | None = None
    destination_cidr_block: str | None = None
    destination_ipv6_cidr_block: str | None = None
    instance_owner_id: str | None = None


class RouteTableStatus(AckStatus):
    associations: tuple[Association, ...] = ()
    propagating_vgws: tuple[PropagatingVgw, ...] = ()
    route_table_id: str | None = None
    owner_id: str | None = None
    route_statuses: tuple[RouteStatus, ...] = ()


class ElasticIPAddressSpec(Shape):
    public_ipv4_pool: str | None = None
    """The ID of a pool of your own addresses."""
    customer_owned_ipv4_pool: str | None = None
    """The ID of an Outpost's pool."""
    network_border_group: str | None = None
    """The zones from which the address is advertised."""
    tags: tuple[Tag, ...] = ()
    address: str | None = None
    """An address to take from a pool, or to recover."""


class ElasticIPAddressStatus(AckStatus):
    allocation_id: str | None = None
    public_ip: str | None = None
    carrier_ip: str | None = None
    customer_owned_ip: str | None = None


class AvailabilityZoneAddress(Shape):
    availability_zone: str | None = None
    availability_zone_id: str | None = None
    allocation_ids: tuple[str, ...] = ()


class NATGatewaySpec(Shape):
    subnet_id: str | None = None
    allocation_id: str | None = None
    vpc_id: str | None = None
    """For a regional gateway, in place of a subnet."""
    connectivity_type: str | None = None
    """public, which applies if it is left out, or private."""
    availability_mode: str | None = None
    """zonal, which applies if it is left out, or regional."""
    availability_zone_addresses: tuple[AvailabilityZoneAddress, ...] = ()
    tags: tuple[Tag, ...] = ()
    subnet_ref: Annotated[Reference | None, Link(linked.SUBNET, "subnet_id")] = None
    allocation_ref: Annotated[Reference | None, Link(linked.ADDRESS, "allocation_id")] = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id")] = None


class NatGatewayAddress(Shape):
    allocation_id: str | None = None
    network_interface_id: str | None = None
    private_ip: str | None = None
    public_ip: str | None = None
    availability_zone: str | None = None
    availability_zone_id: str | None = None


class ProvisionedBandwidth(Shape):
    provision_time: datetime | None = None
    provisioned: str | None = None
    request_time: datetime | None = None
    requested: str | None = None
    status: str | None = None


class NATGatewayStatus(AckStatus):
    create_time: datetime | None = None
    delete_time: datetime | None = None
    failure_code: str | None = None
    failure_message: str | None = None
    nat_gateway_addresses: tuple[NatGatewayAddress, ...] = ()
    nat_gateway_id: str | None = None
    provisioned_bandwidth: ProvisionedBandwidth | None = None
    state: str | None = None
    vpc_id: str | None = None


class CapacityReservationSpec(Shape):
    instance_count: int
    instance_platform: str
    instance_type: str
    availability_zone: str | None = None
    availability_zone_id: str | None = None
    tenancy: str | None = None
    ebs_optimized: bool | None = None
    ephemeral_storage: bool | None = None
    end_date: datetime | None = None
    end_date_type: str | None = None
    instance_match_criteria: str | None = None
    outpost_arn: str | None = None
    placement_group_arn: str | None = None
    start_date: datetime | None = None
    """Used by the create only."""
    commitment_duration: int | None = None
    delivery_preference: str | None = None
    additional_info: str | None = None
    tags: tuple[Tag, ...] = ()


class CapacityAllocation(Shape):
    allocation_type: str | None = None
    count: int | None = None


class CapacityReservationCommitmentInfo(Shape):
    committed_instance_count: int | None = None
    commitment_end_date: datetime | None = None


class CapacityReservationStatus(AckStatus):
    available_instance_count: int | None = None
    capacity_allocations: tuple[CapacityAllocation, ...] = ()
    capacity_reservation_fleet_id: str | None = None
    capacity_reservation_id: str | None = None
    commitment_info: CapacityReservationCommitmentInfo | None = None
    create_date: datetime | None = None
    owner_id: str | None = None
    reservation_type: str | None = None
    state: str | None = None
    total_instance_count: int | None = None
    unused_reservation_billing_owner_id: str | None = None


class DhcpConfiguration(Shape):
    key: str | None = None
    values: tuple[str, ...] = ()


class DHCPOptionsSpec(Shape):
    dhcp_configurations: tuple[DhcpConfiguration, ...]
    tags: tuple[Tag, ...] = ()
    vpc: tuple[str, ...] = ()
    """The VPCs that use it. A VPC that this object never listed is left alone."""
    vpc_refs: Annotated[tuple[Reference, ...], Link(linked.VPC, "vpc")] = ()


class DHCPOptionsStatus(AckStatus):
    dhcp_options_id: str | None = None
    owner_id: str | None = None


class EgressOnlyInternetGatewaySpec(Shape):
    vpc_id: Annotated[str, IMMUTABLE] | None = None
    tags: tuple[Tag, ...] = ()
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class Attachment(Shape):
    state: str | None = None
    vpc_id: str | None = None


class EgressOnlyInternetGatewayStatus(AckStatus):
    attachments: tuple[Attachment, ...] = ()
    id: str | None = None


class DestinationOptionsResponse(Shape):
    file_format: str | None = None
    hive_compatible_partitions: bool | None = None
    per_hour_partition: bool | None = None


class FlowLogSpec(Shape):
    resource_id: str
    resource_type: str
    deliver_logs_permission_arn: str | None = None
    log_group_name: str | None = None
    traffic_type: str | None = None
    log_destination_type: str | None = None
    log_destination: str | None = None
    log_format: str | None = None
    tags: tuple[Tag, ...] = ()
    max_aggregation_interval: int | None = None
    destination_options: DestinationOptionsResponse | None = None
    deliver_logs_permission_ref: Annotated[
        Reference | None, Link(linked.ROLE, "deliver_logs_permission_arn")
    ] = None
    log_group_ref: Annotated[Reference | None, Link(linked.LOG_GROUP, "log_group_name")] = None


class UnsuccessfulItemError(Shape):
    code: str | None = None
    message: str | None = None


class UnsuccessfulItem(Shape):
    error: UnsuccessfulItemError | None = None
    resource_id: str | None = None


class FlowLogStatus(AckStatus):
    client_token: str | None = None
    unsuccessful: tuple[UnsuccessfulItem, ...] = ()
    flow_log_id: str | None = None


class EbsBlockDevice(Shape):
    delete_on_termination: bool | None = None
    iops: int | None = None
    snapshot_id: str | None = None
    volume_size: int | None = None
    volume_type: str | None = None
    kms_key_id: str | None = None
    throughput: int | None = None
    outpost_arn: str | None = None
    encrypted: bool | None = None


class BlockDeviceMapping(Shape):
    ebs: EbsBlockDevice | None = None
    no_device: str | None = None
    device_name: str | None = None
    virtual_name: str | None = None


class CapacityReservationTarget(Shape):
    capacity_reservation_id: str | None = None
    capacity_reservation_resource_group_arn: str | None = None


class CapacityReservationSpecification(Shape):
    capacity_reservation_preference: str | None = None
    capacity_reservation_target: CapacityReservationTarget | None = None


class CpuOptionsRequest(Shape):
    core_count: int | None = None
    threads_per_core: int | None = None
    nested_virtualization: str | None = None


class CreditSpecificationRequest(Shape):
    cpu_credits: str | None = None


class ElasticGpuSpecification(Shape):
    type_: str | None = None


class ElasticInferenceAccelerator(Shape):
    count: int | None = None
    type_: str | None = field(default=None, name="type_")


class EnclaveOptionsRequest(Shape):
    enabled: bool | None = None


class HibernationOptionsRequest(Shape):
    configured: bool | None = None


class IamInstanceProfileSpecification(Shape):
    arn: str | None = None
    name: str | None = None


class SpotMarketOptions(Shape):
    max_price: str | None = None
    spot_instance_type: str | None = None
    block_duration_minutes: int | None = None
    valid_until: datetime | None = None
    instance_interruption_behavior: str | None = None


class InstanceMarketOptionsRequest(Shape):
    market_type: str | None = None
    spot_options: SpotMarketOptions | None = None


class InstanceIpv6Address(Shape):
    ipv6_address: str | None = None


class LaunchTemplateSpecification(Shape):
    launch_template_id: str | None = None
    launch_template_name: str | None = None
    version: str | None = None
    launch_template_ref: Annotated[
        Reference | None, Link(linked.LAUNCH_TEMPLATE, "launch_template_id", at_create=True)
    ] = None


class LicenseConfigurationRequest(Shape):
    license_configuration_arn: str | None = None


class InstanceMaintenanceOptionsRequest(Shape):
    auto_recovery: str | None = None


class InstanceMetadataOptionsRequest(Shape):
    http_tokens: str | None = None
    http_put_response_hop_limit: int | None = None
    http_endpoint: str | None = None
    http_protocol_ipv6: str | None = None
    instance_metadata_tags: str | None = None


class PrivateIpAddressSpecification(Shape):
    primary: bool | None = None
    private_ip_address: str | None = None


class Ipv4PrefixSpecificationRequest(Shape):
    ipv4_prefix: str | None = None


class Ipv6PrefixSpecificationRequest(Shape):
    ipv6_prefix: str | None = None


class InstanceNetworkInterfaceSpecification(Shape):
    associate_public_ip_address: bool | None = None
    delete_on_termination: bool | None = None
    description: str | None = None
    device_index: int | None = None
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[InstanceIpv6Address, ...] = ()
    network_interface_id: str | None = None
    private_ip_address: str | None = None
    private_ip_addresses: tuple[PrivateIpAddressSpecification, ...] = ()
    secondary_private_ip_address_count: int | None = None
    subnet_id: str | None = None
    associate_carrier_ip_address: bool | None = None
    interface_type: str | None = None
    network_card_index: int | None = None
    ipv4_prefixes: tuple[Ipv4PrefixSpecificationRequest, ...] = ()
    ipv4_prefix_count: int | None = None
    ipv6_prefixes: tuple[Ipv6PrefixSpecificationRequest, ...] = ()
    ipv6_prefix_count: int | None = None


class Placement(Shape):
    affinity: str | None = None
    group_name: str | None = None
    partition_number: int | None = None
    host_id: str | None = None
    tenancy: str | None = None
    spread_domain: str | None = None
    host_resource_group_arn: str | None = None
    availability_zone: str | None = None


class PrivateDnsNameOptionsRequest(Shape):
    hostname_type: str | None = None
    enable_resource_name_dns_a_record: bool | None = None
    enable_resource_name_dns_aaaa_record: bool | None = None


class InstanceSpec(Shape):
    block_device_mappings: tuple[BlockDeviceMapping, ...] = ()
    capacity_reservation_specification: CapacityReservationSpecification | None = None
    cpu_options: CpuOptionsRequest | None = None
    credit_specification: CreditSpecificationRequest | None = None
    disable_api_stop: bool | None = None
    disable_api_termination: bool | None = None
    ebs_optimized: bool | None = None
    elastic_gpu_specification: tuple[ElasticGpuSpecification, ...] = ()
    elastic_inference_accelerators: tuple[ElasticInferenceAccelerator, ...] = ()
    enclave_options: EnclaveOptionsRequest | None = None
    hibernation_options: HibernationOptionsRequest | None = None
    iam_instance_profile: IamInstanceProfileSpecification | None = None
    image_id: str | None = None
    instance_initiated_shutdown_behavior: str | None = None
    instance_market_options: InstanceMarketOptionsRequest | None = None
    instance_type: str | None = None
    """A change waits until someone stops the instance."""
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[InstanceIpv6Address, ...] = ()
    kernel_id: str | None = None
    key_name: str | None = None
    launch_template: LaunchTemplateSpecification | None = None
    license_specifications: tuple[LicenseConfigurationRequest, ...] = ()
    maintenance_options: InstanceMaintenanceOptionsRequest | None = None
    max_count: int | None = None
    """Ignored: one object is one instance."""
    metadata_options: InstanceMetadataOptionsRequest | None = None
    min_count: int | None = None
    """Ignored: one object is one instance."""
    monitoring: EnclaveOptionsRequest | None = None
    network_interfaces: tuple[InstanceNetworkInterfaceSpecification, ...] = ()
    placement: Placement | None = None
    private_dns_name_options: PrivateDnsNameOptionsRequest | None = None
    private_ip_address: str | None = None
    ram_disk_id: str | None = None
    security_group_ids: tuple[str, ...] = ()
    security_groups: tuple[str, ...] = ()
    subnet_id: str | None = None
    user_data: str | None = None
    """In base64. A change waits until someone stops the instance."""
    source_dest_check_enabled: bool | None = None
    tags: tuple[Tag, ...] = ()
    subnet_ref: Annotated[Reference | None, Link(linked.SUBNET, "subnet_id")] = None


class ElasticGpuAssociation(Shape):
    elastic_gpu_id: str | None = None
    elastic_gpu_association_id: str | None = None
    elastic_gpu_association_state: str | None = None
    elastic_gpu_association_time: str | None = None


class ElasticInferenceAcceleratorAssociation(Shape):
    elastic_inference_accelerator_arn: str | None = None
    elastic_inference_accelerator_association_id: str | None = None
    elastic_inference_accelerator_association_state: str | None = None
    elastic_inference_accelerator_association_time: datetime | None = None


class StateReason(Shape):
    code: str | None = None
    message: str | None = None


class InstanceState(Shape):
    code: int | None = None
    name: str | None = None


class ProductCode(Shape):
    product_code_id: str | None = None
    product_code_type: str | None = None


class InstanceStatus(AckStatus):
    architecture: str | None = None
    ena_support: bool | None = None
    hypervisor: str | None = None
    instance_lifecycle: str | None = None
    elastic_gpu_associations: tuple[ElasticGpuAssociation, ...] = ()
    elastic_inference_accelerator_associations: tuple[ElasticInferenceAcceleratorAssociation, ...] = ()
    outpost_arn: str | None = None
    root_device_name: str | None = None
    root_device_type: str | None = None
    source_dest_check: bool | None = None
    spot_instance_request_id: str | None = None
    sriov_net_support: str | None = None
    state_reason: StateReason | None = None
    virtualization_type: str | None = None
    capacity_reservation_id: str | None = None
    licenses: tuple[LicenseConfigurationRequest, ...] = ()
    boot_mode: str | None = None
    platform_details: str | None = None
    usage_operation: str | None = None
    usage_operation_update_time: datetime | None = None
    ipv6_address: str | None = None
    tpm_support: str | None = None
    instance_id: str | None = None
    state: InstanceState | None = None
    private_dns_name: str | None = None
    public_dns_name: str | None = None
    state_transition_reason: str | None = None
    ami_launch_index: int | None = None
    product_codes: tuple[ProductCode, ...] = ()
    launch_time: datetime | None = None
    platform: str | None = None
    vpc_id: str | None = None
    public_ip_address: str | None = None


class LaunchTemplateEbsBlockDeviceRequest(Shape):
    encrypted: bool | None = None
    delete_on_termination: bool | None = None
    iops: int | None = None
    kms_key_id: str | None = None
    snapshot_id: str | None = None
    volume_size: int | None = None
    volume_type: str | None = None
    throughput: int | None = None


class LaunchTemplateBlockDeviceMappingRequest(Shape):
    device_name: str | None = None
    virtual_name: str | None = None
    ebs: LaunchTemplateEbsBlockDeviceRequest | None = None
    no_device: str | None = None


class LaunchTemplateInstanceNetworkInterfaceSpecificationRequest(Shape):
    associate_carrier_ip_address: bool | None = None
    associate_public_ip_address: bool | None = None
    delete_on_termination: bool | None = None
    description: str | None = None
    device_index: int | None = None
    groups: tuple[str, ...] = ()
    interface_type: str | None = None
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[InstanceIpv6Address, ...] = ()
    network_interface_id: str | None = None
    private_ip_address: str | None = None
    private_ip_addresses: tuple[PrivateIpAddressSpecification, ...] = ()
    secondary_private_ip_address_count: int | None = None
    subnet_id: str | None = None
    network_card_index: int | None = None
    ipv4_prefixes: tuple[Ipv4PrefixSpecificationRequest, ...] = ()
    ipv4_prefix_count: int | None = None
    ipv6_prefixes: tuple[Ipv6PrefixSpecificationRequest, ...] = ()
    ipv6_prefix_count: int | None = None
    primary_ipv6: bool | None = None


class LaunchTemplatePlacementRequest(Shape):
    availability_zone: str | None = None
    affinity: str | None = None
    group_name: str | None = None
    host_id: str | None = None
    tenancy: str | None = None
    spread_domain: str | None = None
    host_resource_group_arn: str | None = None
    partition_number: int | None = None
    group_id: str | None = None


class LaunchTemplateTagSpecificationRequest(Shape):
    resource_type: str | None = None
    tags: tuple[Tag, ...] = ()


class LaunchTemplateElasticInferenceAccelerator(Shape):
    count: int | None = None
    type_: str | None = None


class LaunchTemplateCpuOptionsRequest(Shape):
    core_count: int | None = None
    threads_per_core: int | None = None
    amd_sev_snp: str | None = None
    nested_virtualization: str | None = None


class AcceleratorCountRequest(Shape):
    min: int | None = None
    max: int | None = None


class PerformanceFactorReferenceRequest(Shape):
    instance_family: str | None = None


class CpuPerformanceFactorRequest(Shape):
    references: tuple[PerformanceFactorReferenceRequest, ...] = ()


class BaselinePerformanceFactorsRequest(Shape):
    cpu: CpuPerformanceFactorRequest | None = None


class MemoryGiBPerVCpuRequest(Shape):
    min: float | None = None
    max: float | None = None


class InstanceRequirementsRequest(Shape):
    accelerator_count: AcceleratorCountRequest | None = None
    accelerator_manufacturers: tuple[str, ...] = ()
    accelerator_names: tuple[str, ...] = ()
    accelerator_total_memory_mib: AcceleratorCountRequest | None = field(
        default=None, name="acceleratorTotalMemoryMiB"
    )
    accelerator_types: tuple[str, ...] = ()
    allowed_instance_types: tuple[str, ...] = ()
    bare_metal: str | None = None
    baseline_ebs_bandwidth_mbps: AcceleratorCountRequest | None = None
    baseline_performance_factors: BaselinePerformanceFactorsRequest | None = None
    burstable_performance: str | None = None
    cpu_manufacturers: tuple[str, ...] = ()
    excluded_instance_types: tuple[str, ...] = ()
    instance_generations: tuple[str, ...] = ()
    local_storage: str | None = None
    local_storage_types: tuple[str, ...] = ()
    max_spot_price_as_percentage_of_optimal_on_demand_price: int | None = None
    memory_gib_per_vcpu: MemoryGiBPerVCpuRequest | None = field(default=None, name="memoryGiBPerVCPU")
    memory_mib: AcceleratorCountRequest | None = field(default=None, name="memoryMiB")
    network_bandwidth_gbps: MemoryGiBPerVCpuRequest | None = None
    network_interface_count: AcceleratorCountRequest | None = None
    on_demand_max_price_percentage_over_lowest_price: int | None = None
    require_hibernate_support: bool | None = None
    spot_max_price_percentage_over_lowest_price: int | None = None
    total_local_storage_gb: MemoryGiBPerVCpuRequest | None = field(default=None, name="totalLocalStorageGB")
    vcpu_count: AcceleratorCountRequest | None = field(default=None, name="vCPUCount")


class TemplateData(Shape):
    kernel_id: str | None = None
    ebs_optimized: bool | None = None
    iam_instance_profile: IamInstanceProfileSpecification | None = None
    block_device_mappings: tuple[LaunchTemplateBlockDeviceMappingRequest, ...] = ()
    network_interfaces: tuple[LaunchTemplateInstanceNetworkInterfaceSpecificationRequest, ...] = ()
    image_id: str | None = None
    instance_type: str | None = None
    key_name: str | None = None
    monitoring: EnclaveOptionsRequest | None = None
    placement: LaunchTemplatePlacementRequest | None = None
    ram_disk_id: str | None = None
    disable_api_termination: bool | None = None
    instance_initiated_shutdown_behavior: str | None = None
    user_data: str | None = None
    tag_specifications: tuple[LaunchTemplateTagSpecificationRequest, ...] = ()
    elastic_gpu_specifications: tuple[ElasticGpuSpecification, ...] = ()
    elastic_inference_accelerators: tuple[LaunchTemplateElasticInferenceAccelerator, ...] = ()
    security_group_ids: tuple[str, ...] = ()
    security_groups: tuple[str, ...] = ()
    instance_market_options: InstanceMarketOptionsRequest | None = None
    credit_specification: CreditSpecificationRequest | None = None
    cpu_options: LaunchTemplateCpuOptionsRequest | None = None
    capacity_reservation_specification: CapacityReservationSpecification | None = None
    license_specifications: tuple[LicenseConfigurationRequest, ...] = ()
    hibernation_options: HibernationOptionsRequest | None = None
    metadata_options: InstanceMetadataOptionsRequest | None = None
    enclave_options: EnclaveOptionsRequest | None = None
    instance_requirements: InstanceRequirementsRequest | None = None
    private_dns_name_options: PrivateDnsNameOptionsRequest | None = None
    maintenance_options: InstanceMaintenanceOptionsRequest | None = None
    disable_api_stop: bool | None = None


class LaunchTemplateSpec(Shape):
    data: TemplateData
    name: str
    version_description: str | None = None
    default_version: int | None = None
    """It does not follow new versions."""
    tags: tuple[Tag, ...] = ()


class OperatorResponse(Shape):
    managed: bool | None = None
    principal: str | None = None


class LaunchTemplateStatus(AckStatus):
    create_time: datetime | None = None
    created_by: str | None = None
    operator: OperatorResponse | None = None
    id: str | None = None
    latest_version: int | None = None


class Entry(Shape):
    cidr: str | None = None
    description: str | None = None


class ManagedPrefixListSpec(Shape):
    address_family: str
    max_entries: int
    name: str
    entries: tuple[Entry, ...] = ()
    tags: tuple[Tag, ...] = ()


class ManagedPrefixListStatus(AckStatus):
    owner_id: str | None = None
    state: str | None = None
    state_message: str | None = None
    version: int | None = None
    id: str | None = None


class NetworkAclAssociation(Shape):
    network_acl_association_id: str | None = None
    network_acl_id: str | None = None
    subnet_id: str | None = None
    subnet_ref: Annotated[Reference | None, Link(linked.SUBNET, "subnet_id")] = None


class IcmpTypeCode(Shape):
    code: int | None = None
    type_: int | None = field(default=None, name="type_")


class PortRange(Shape):
    from_: int | None = None
    to: int | None = None


class NetworkAclEntry(Shape):
    cidr_block: str | None = None
    egress: bool | None = None
    icmp_type_code: IcmpTypeCode | None = None
    ipv6_cidr_block: str | None = None
    port_range: PortRange | None = None
    protocol: str | None = None
    rule_action: str | None = None
    rule_number: int | None = None


class NetworkACLSpec(Shape):
    associations: tuple[NetworkAclAssociation, ...] = ()
    """The subnets that use it. A subnet that is dropped goes to the VPC's default ACL."""
    entries: tuple[NetworkAclEntry, ...] = ()
    vpc_id: str | None = None
    tags: tuple[Tag, ...] = ()
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class NetworkACLStatus(AckStatus):
    is_default: bool | None = None
    owner_id: str | None = None
    id: str | None = None


class GatewayOptions(Shape):
    amazon_side_asn: int | None = None
    transit_gateway_cidr_blocks: tuple[str, ...] | None = None
    auto_accept_shared_attachments: str | None = None
    default_route_table_association: str | None = None
    default_route_table_propagation: str | None = None
    vpn_ecmp_support: str | None = None
    dns_support: str | None = None
    multicast_support: str | None = None


class TransitGatewaySpec(Shape):
    description: str | None = None
    options: GatewayOptions | None = None
    tags: tuple[Tag, ...] = ()


class TransitGatewayStatus(AckStatus):
    transit_gateway_id: str | None = None
    state: str | None = None
    owner_id: str | None = None
    creation_time: datetime | None = None


class AttachmentOptions(Shape):
    dns_support: str | None = None
    security_group_referencing_support: str | None = None
    ipv6_support: str | None = None
    appliance_mode_support: str | None = None


class TransitGatewayVPCAttachmentSpec(Shape):
    options: AttachmentOptions | None = None
    subnet_ids: tuple[str, ...] = ()
    transit_gateway_id: str | None = None
    vpc_id: str | None = None
    tags: tuple[Tag, ...] = ()
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnet_ids", required=True)] = ()
    transit_gateway_ref: Annotated[
        Reference | None, Link(linked.TRANSIT_GATEWAY, "transit_gateway_id", required=True)
    ] = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class TransitGatewayVPCAttachmentStatus(AckStatus):
    creation_time: datetime | None = None
    state: str | None = None
    vpc_owner_id: str | None = None
    id: str | None = None


class DnsOptionsSpecification(Shape):
    dns_record_ip_type: str | None = None
    private_dns_preference: str | None = None
    private_dns_specified_domains: tuple[str, ...] = ()


class VPCEndpointSpec(Shape):
    vpc_endpoint_type: str | None = None
    """Gateway if left out."""
    vpc_id: str | None = None
    service_name: str | None = None
    policy_document: str | None = None
    route_table_ids: tuple[str, ...] | None = None
    subnet_ids: tuple[str, ...] | None = None
    security_group_ids: tuple[str, ...] = ()
    ip_address_type: str | None = None
    dns_options: DnsOptionsSpecification | None = None
    private_dns_enabled: bool | None = None
    service_network_arn: Annotated[str, IMMUTABLE] | None = None
    service_region: Annotated[str, IMMUTABLE] | None = None
    tags: tuple[Tag, ...] = ()
    route_table_refs: Annotated[tuple[Reference, ...], Link(linked.ROUTE_TABLE, "route_table_ids")] = ()
    security_group_refs: Annotated[
        tuple[Reference, ...], Link(linked.SECURITY_GROUP, "security_group_ids")
    ] = ()
    service_ref: Annotated[Reference | None, Link(linked.ENDPOINT_SERVICE, "service_name")] = None
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnet_ids")] = ()
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class DnsEntry(Shape):
    dns_name: str | None = None
    hosted_zone_id: str | None = None


class SecurityGroupIdentifier(Shape):
    group_id: str | None = None
    group_name: str | None = None


class LastError(Shape):
    message: str | None = None
    code: str | None = None


class VPCEndpointStatus(AckStatus):
    creation_timestamp: datetime | None = None
    dns_entries: tuple[DnsEntry, ...] = ()
    groups: tuple[SecurityGroupIdentifier, ...] = ()
    last_error: LastError | None = None
    network_interface_ids: tuple[str, ...] = ()
    owner_id: str | None = None
    requester_managed: bool | None = None
    state: str | None = None
    vpc_endpoint_id: str | None = None


class VPCEndpointServiceConfigurationSpec(Shape):
    acceptance_required: bool | None = None
    gateway_load_balancer_arns: tuple[str, ...] = ()
    network_load_balancer_arns: tuple[str, ...] = ()
    private_dns_name: str | None = None
    supported_ip_address_types: tuple[str, ...] = ()
    tags: tuple[Tag, ...] = ()
    allowed_principals: tuple[str, ...] = ()
    """Who may connect. Nobody if left out."""
    supported_regions: tuple[str, ...] | None = None
    gateway_load_balancer_refs: Annotated[
        tuple[Reference, ...], Link(linked.LOAD_BALANCER, "gateway_load_balancer_arns")
    ] = ()
    network_load_balancer_refs: Annotated[
        tuple[Reference, ...], Link(linked.LOAD_BALANCER, "network_load_balancer_arns")
    ] = ()


class PrivateDnsNameConfiguration(Shape):
    name: str | None = None
    state: str | None = None
    type_: str | None = field(default=None, name="type_")
    value: str | None = None


class ServiceTypeDetail(Shape):
    service_type: str | None = None


class VPCEndpointServiceConfigurationStatus(AckStatus):
    availability_zones: tuple[str, ...] = ()
    base_endpoint_dns_names: tuple[str, ...] = ()
    manages_vpc_endpoints: bool | None = None
    payer_responsibility: str | None = None
    private_dns_name_configuration: PrivateDnsNameConfiguration | None = None
    service_id: str | None = None
    service_name: str | None = None
    service_state: str | None = None
    service_type: tuple[ServiceTypeDetail, ...] = ()


class PeeringConnectionOptions(Shape):
    allow_dns_resolution_from_remote_vpc: bool | None = None
    allow_egress_from_local_classic_link_to_remote_vpc: bool | None = None
    """Ignored: AWS has retired ClassicLink."""
    allow_egress_from_local_vpc_to_remote_classic_link: bool | None = None
    """Ignored: AWS has retired ClassicLink."""


class VPCPeeringConnectionSpec(Shape):
    peer_region: str | None = None
    vpc_id: str | None = None
    peer_vpc_id: str | None = None
    peer_owner_id: str | None = None
    accept_request: bool | None = None
    """Accepts the request, if the peer VPC is in the same account."""
    accepter_peering_connection_options: PeeringConnectionOptions | None = None
    requester_peering_connection_options: PeeringConnectionOptions | None = None
    tags: tuple[Tag, ...] = ()
    peer_vpc_ref: Annotated[Reference | None, Link(linked.VPC, "peer_vpc_id", required=True)] = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None


class Ipv6CidrBlock(Shape):
    ipv6_cidr_block: str | None = None


class CidrBlock(Shape):
    cidr_block: str | None = None


class VpcInfo(Shape):
    cidr_block: str | None = None
    ipv6_cidr_block_set: tuple[Ipv6CidrBlock, ...] = ()
    cidr_block_set: tuple[CidrBlock, ...] = ()
    owner_id: str | None = None
    peering_options: PeeringConnectionOptions | None = None
    vpc_id: str | None = None
    region: str | None = None


class VpcPeeringConnectionStateReason(Shape):
    code: str | None = None
    message: str | None = None


class VPCPeeringConnectionStatus(AckStatus):
    accepter_vpc_info: VpcInfo | None = None
    expiration_time: datetime | None = None
    requester_vpc_info: VpcInfo | None = None
    status: VpcPeeringConnectionStateReason | None = None
    vpc_peering_connection_id: str | None = None
