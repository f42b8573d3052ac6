"""The Instance object."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from tenure import Column, Problem, field, resource
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckResource, AckStatus, Link, Reference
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
    outpost_arn: str | None = None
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
    core_count: int | None = None
    nested_virtualization: str | None = None
    threads_per_core: int | None = None


class ElasticInferenceAccelerator(Shape):
    count: int | None = None
    type_: str | None = field(default=None, name="type_")


class TemplateChoice(Shape):
    launch_template_id: str | None = None
    launch_template_name: str | None = None
    launch_template_ref: Annotated[
        Reference | None, Link(linked.LAUNCH_TEMPLATE, "launch_template_id", at_create=True)
    ] = None
    version: str | None = None


class NetworkInterface(Shape):
    associate_carrier_ip_address: bool | None = None
    associate_public_ip_address: bool | None = None
    delete_on_termination: bool | None = None
    description: str | None = None
    device_index: int | None = None
    interface_type: str | None = None
    ipv4_prefix_count: int | None = None
    ipv4_prefixes: tuple[Ipv4Prefix, ...] = ()
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[Ipv6Address, ...] = ()
    ipv6_prefix_count: int | None = None
    ipv6_prefixes: tuple[Ipv6Prefix, ...] = ()
    network_card_index: int | None = None
    network_interface_id: str | None = None
    private_ip_address: str | None = None
    private_ip_addresses: tuple[PrivateAddress, ...] = ()
    secondary_private_ip_address_count: int | None = None
    subnet_id: str | None = None


class Placement(Shape):
    affinity: str | None = None
    availability_zone: str | None = None
    group_name: str | None = None
    host_id: str | None = None
    host_resource_group_arn: str | None = None
    partition_number: int | None = None
    spread_domain: str | None = None
    tenancy: str | None = None


class InstanceSpec(Shape):
    block_device_mappings: tuple[BlockDeviceMapping, ...] = ()
    capacity_reservation_specification: CapacityReservationSpecification | None = None
    cpu_options: CpuOptions | None = None
    credit_specification: CreditSpecification | None = None
    disable_api_stop: bool | None = None
    disable_api_termination: bool | None = None
    ebs_optimized: bool | None = None
    elastic_gpu_specification: tuple[ElasticGpu, ...] = ()
    elastic_inference_accelerators: tuple[ElasticInferenceAccelerator, ...] = ()
    enclave_options: Switch | None = None
    hibernation_options: HibernationOptions | None = None
    iam_instance_profile: IamInstanceProfile | None = None
    image_id: str | None = None
    instance_initiated_shutdown_behavior: str | None = None
    instance_market_options: InstanceMarketOptions | None = None
    instance_type: str | None = None
    """A change waits until someone stops the instance."""
    ipv6_address_count: int | None = None
    ipv6_addresses: tuple[Ipv6Address, ...] = ()
    kernel_id: str | None = None
    key_name: str | None = None
    launch_template: TemplateChoice | None = None
    license_specifications: tuple[License, ...] = ()
    maintenance_options: MaintenanceOptions | None = None
    max_count: int | None = None
    """Ignored: one object is one instance."""
    metadata_options: MetadataOptions | None = None
    min_count: int | None = None
    """Ignored: one object is one instance."""
    monitoring: Switch | None = None
    network_interfaces: tuple[NetworkInterface, ...] = ()
    placement: Placement | None = None
    private_dns_name_options: PrivateDnsNameOptions | None = None
    private_ip_address: str | None = None
    ram_disk_id: str | None = None
    security_group_ids: tuple[str, ...] = ()
    security_groups: tuple[str, ...] = ()
    source_dest_check_enabled: bool | None = None
    subnet_id: str | None = None
    subnet_ref: Annotated[Reference | None, Link(linked.SUBNET, "subnet_id")] = None
    user_data: str | None = None
    """In base64. A change waits until someone stops the instance."""
    tags: tuple[Tag, ...] = ()


class ElasticGpuAssociation(Shape):
    elastic_gpu_association_id: str | None = None
    elastic_gpu_association_state: str | None = None
    elastic_gpu_association_time: str | None = None
    elastic_gpu_id: str | None = None


class ElasticInferenceAcceleratorAssociation(Shape):
    elastic_inference_accelerator_arn: str | None = None
    elastic_inference_accelerator_association_id: str | None = None
    elastic_inference_accelerator_association_state: str | None = None
    elastic_inference_accelerator_association_time: datetime | None = None


class ProductCode(Shape):
    product_code_id: str | None = None
    product_code_type: str | None = None


class InstanceState(Shape):
    code: int | None = None
    name: str | None = None


class StateReason(Shape):
    code: str | None = None
    message: str | None = None


class InstanceStatus(AckStatus):
    ami_launch_index: int | None = None
    architecture: str | None = None
    boot_mode: str | None = None
    capacity_reservation_id: str | None = None
    elastic_gpu_associations: tuple[ElasticGpuAssociation, ...] = ()
    elastic_inference_accelerator_associations: tuple[ElasticInferenceAcceleratorAssociation, ...] = ()
    ena_support: bool | None = None
    hypervisor: str | None = None
    instance_id: str | None = None
    instance_lifecycle: str | None = None
    ipv6_address: str | None = None
    launch_time: datetime | None = None
    licenses: tuple[License, ...] = ()
    outpost_arn: str | None = None
    platform: str | None = None
    platform_details: str | None = None
    private_dns_name: str | None = None
    product_codes: tuple[ProductCode, ...] = ()
    public_dns_name: str | None = None
    public_ip_address: str | None = None
    root_device_name: str | None = None
    root_device_type: str | None = None
    source_dest_check: bool | None = None
    spot_instance_request_id: str | None = None
    sriov_net_support: str | None = None
    state: InstanceState | None = None
    state_reason: StateReason | None = None
    state_transition_reason: str | None = None
    tpm_support: str | None = None
    usage_operation: str | None = None
    usage_operation_update_time: datetime | None = None
    virtualization_type: str | None = None
    vpc_id: str | None = None


@resource(API_VERSION, columns=[Column("ID", ".status.instanceID")])
class Instance(AckResource):
    """One virtual machine. It is never stopped, started or replaced."""

    id_field = "instance_id"
    spec: InstanceSpec | None = None
    status: InstanceStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and {self.spec.min_count, self.spec.max_count} - {None, 1}:
            yield Problem(
                "spec", "minCount and maxCount are ignored; an object is one instance", warning=True
            )
        try:
            user_data_of(self.spec)
        except ValueError:
            yield Problem("spec.userData", "it is not base64")


def user_data_of(spec: InstanceSpec | None) -> bytes | None:
    if spec is None or spec.user_data is None:
        return None
    return base64.b64decode("".join(spec.user_data.split()), validate=True)
