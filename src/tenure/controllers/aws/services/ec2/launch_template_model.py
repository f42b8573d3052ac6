"""The LaunchTemplate object."""

from __future__ import annotations

from datetime import datetime

from tenure import Column, field, resource
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION
from tenure.controllers.aws.services.ec2.launch_settings import (
    CapacityReservationSpecification,
    CreditSpecification,
    ElasticGpu,
    HibernationOptions,
    IamInstanceProfile,
    InstanceMarketOptions,
    Ipv4Prefix,
    Ipv6Address,
    Ipv6Prefix,
    License,
    MaintenanceOptions,
    MetadataOptions,
    PrivateAddress,
    PrivateDnsNameOptions,
    Switch,
)


class Eb(Shape):
    delete_on_termination: bool | None = None
    encrypted: bool | None = None
    iops: int | None = None
    kms_key_id: str | None = None
    snapshot_id: str | None = None
    throughput: int | None = None
    volume_size: int | None = None
    volume_type: str | None = None


class BlockDeviceMapping(Shape):
    device_name: str | None = None
    ebs: Eb | None = None
    no_device: str | None = None
    virtual_name: str | None = None


class CpuOptions(Shape):
    amd_sev_snp: str | None = None
    core_count: int | None = None
    nested_virtualization: str | None = None
    threads_per_core: int | None = None


class ElasticInferenceAccelerator(Shape):
    count: int | None = None
    type_: str | None = None


class Range(Shape):
    max: int | None = None
    min: int | None = None


class CpuReference(Shape):
    instance_family: str | None = None


class Cpu(Shape):
    references: tuple[CpuReference, ...] = ()


class BaselinePerformanceFactors(Shape):
    cpu: Cpu | None = None


class FractionalRange(Shape):
    max: float | None = None
    min: float | None = None


class InstanceRequirements(Shape):
    accelerator_count: Range | None = None
    accelerator_manufacturers: tuple[str, ...] = ()
    accelerator_names: tuple[str, ...] = ()
    accelerator_total_memory_mib: Range | None = field(default=None, name="acceleratorTotalMemoryMiB")
    accelerator_types: tuple[str, ...] = ()
    allowed_instance_types: tuple[str, ...] = ()
    bare_metal: str | None = None
    baseline_ebs_bandwidth_mbps: Range | None = None
    baseline_performance_factors: BaselinePerformanceFactors | None = None
    burstable_performance: str | None = None
    cpu_manufacturers: tuple[str, ...] = ()
    excluded_instance_types: tuple[str, ...] = ()
    instance_generations: tuple[str, ...] = ()
    local_storage: str | None = None
    local_storage_types: tuple[str, ...] = ()
    max_spot_price_as_percentage_of_optimal_on_demand_price: int | None = None
    memory_gib_per_vcpu: FractionalRange | None = field(default=None, name="memoryGiBPerVCPU")
    memory_mib: Range | None = field(default=None, name="memoryMiB")
    network_bandwidth_gbps: FractionalRange | None = None
    network_interface_count: Range | None = None
    on_demand_max_price_percentage_over_lowest_price: int | None = None
    require_hibernate_support: bool | None = None
    spot_max_price_percentage_over_lowest_price: int | None = None
    total_local_storage_gb: FractionalRange | None = field(default=None, name="totalLocalStorageGB")
    vcpu_count: Range | None = field(default=None, name="vCPUCount")


class NetworkInterface(Shape):
    associate_carrier_ip_address: bool | None = None
    associate_public_ip_address: bool | None = None
    delete_on_termination: bool | None = None
    description: str | None = None
    device_index: int | None = None
    groups: tuple[str, ...] = ()
    interface_type: str | None = None
    ipv4_prefix_count: int | None = None
    ipv4_prefixes: tuple[Ipv4Prefix, ...] = ()
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[Ipv6Address, ...] = ()
    ipv6_prefix_count: int | None = None
    ipv6_prefixes: tuple[Ipv6Prefix, ...] = ()
    network_card_index: int | None = None
    network_interface_id: str | None = None
    primary_ipv6: bool | None = None
    private_ip_address: str | None = None
    private_ip_addresses: tuple[PrivateAddress, ...] = ()
    secondary_private_ip_address_count: int | None = None
    subnet_id: str | None = None


class Placement(Shape):
    affinity: str | None = None
    availability_zone: str | None = None
    group_id: str | None = None
    group_name: str | None = None
    host_id: str | None = None
    host_resource_group_arn: str | None = None
    partition_number: int | None = None
    spread_domain: str | None = None
    tenancy: str | None = None


class TagSpecification(Shape):
    resource_type: str | None = None
    tags: tuple[Tag, ...] = ()


class TemplateData(Shape):
    block_device_mappings: tuple[BlockDeviceMapping, ...] = ()
    capacity_reservation_specification: CapacityReservationSpecification | None = None
    cpu_options: CpuOptions | None = None
    credit_specification: CreditSpecification | None = None
    disable_api_stop: bool | None = None
    disable_api_termination: bool | None = None
    ebs_optimized: bool | None = None
    elastic_gpu_specifications: tuple[ElasticGpu, ...] = ()
    elastic_inference_accelerators: tuple[ElasticInferenceAccelerator, ...] = ()
    enclave_options: Switch | None = None
    hibernation_options: HibernationOptions | None = None
    iam_instance_profile: IamInstanceProfile | None = None
    image_id: str | None = None
    instance_initiated_shutdown_behavior: str | None = None
    instance_market_options: InstanceMarketOptions | None = None
    instance_requirements: InstanceRequirements | None = None
    instance_type: str | None = None
    kernel_id: str | None = None
    key_name: str | None = None
    license_specifications: tuple[License, ...] = ()
    maintenance_options: MaintenanceOptions | None = None
    metadata_options: MetadataOptions | None = None
    monitoring: Switch | None = None
    network_interfaces: tuple[NetworkInterface, ...] = ()
    placement: Placement | None = None
    private_dns_name_options: PrivateDnsNameOptions | None = None
    ram_disk_id: str | None = None
    security_group_ids: tuple[str, ...] = ()
    security_groups: tuple[str, ...] = ()
    tag_specifications: tuple[TagSpecification, ...] = ()
    user_data: str | None = None


class LaunchTemplateSpec(Shape):
    data: TemplateData
    name: str
    default_version: int | None = None
    """It does not follow new versions."""
    version_description: str | None = None
    tags: tuple[Tag, ...] = ()


class Operator(Shape):
    managed: bool | None = None
    principal: str | None = None


class LaunchTemplateStatus(AckStatus):
    create_time: datetime | None = None
    created_by: str | None = None
    id: str | None = None
    latest_version: int | None = None
    operator: Operator | None = None


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class LaunchTemplate(AckResource):
    """Settings to launch instances with. Each change adds a version."""

    id_field = "id"
    spec: LaunchTemplateSpec | None = None
    status: LaunchTemplateStatus | None = None
