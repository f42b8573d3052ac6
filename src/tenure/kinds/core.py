"""The `core` types of Kubernetes. Written by `make kinds`."""

from collections.abc import Mapping
from datetime import datetime

from tenure import Meta, Model, Resource, field, resource
from tenure.kinds import meta
from tenure.kube.model.builtin import ConfigMap as ConfigMap
from tenure.kube.model.builtin import Namespace as Namespace
from tenure.kube.model.builtin import Secret as Secret


class NodeSelectorRequirement(Model):
    key: str
    operator: str
    values: tuple[str, ...] | None = None


class NodeSelectorTerm(Model):
    match_expressions: tuple[NodeSelectorRequirement, ...] | None = None
    match_fields: tuple[NodeSelectorRequirement, ...] | None = None


class PreferredSchedulingTerm(Model):
    preference: NodeSelectorTerm
    weight: int


class NodeSelector(Model):
    node_selector_terms: tuple[NodeSelectorTerm, ...] | None = None


class NodeAffinity(Model):
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredSchedulingTerm, ...] | None = None
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None


class PodAffinityTerm(Model):
    label_selector: meta.LabelSelector | None = None
    match_label_keys: tuple[str, ...] | None = None
    mismatch_label_keys: tuple[str, ...] | None = None
    namespace_selector: meta.LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    topology_key: str


class WeightedPodAffinityTerm(Model):
    pod_affinity_term: PodAffinityTerm
    weight: int


class PodAffinity(Model):
    preferred_during_scheduling_ignored_during_execution: tuple[WeightedPodAffinityTerm, ...] | None = None
    required_during_scheduling_ignored_during_execution: tuple[PodAffinityTerm, ...] | None = None


class PodAntiAffinity(Model):
    preferred_during_scheduling_ignored_during_execution: tuple[WeightedPodAffinityTerm, ...] | None = None
    required_during_scheduling_ignored_during_execution: tuple[PodAffinityTerm, ...] | None = None


class Affinity(Model):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAntiAffinity | None = None


class ConfigMapKeySelector(Model):
    key: str
    name: str | None = None
    optional: bool | None = None


class ObjectFieldSelector(Model):
    api_version: str | None = None
    field_path: str


class FileKeySelector(Model):
    key: str
    optional: bool | None = None
    path: str
    volume_name: str


class ResourceFieldSelector(Model):
    container_name: str | None = None
    divisor: str | None = None
    resource: str


class SecretKeySelector(Model):
    key: str
    name: str | None = None
    optional: bool | None = None


class EnvVarSource(Model):
    config_map_key_ref: ConfigMapKeySelector | None = None
    field_ref: ObjectFieldSelector | None = None
    file_key_ref: FileKeySelector | None = None
    resource_field_ref: ResourceFieldSelector | None = None
    secret_key_ref: SecretKeySelector | None = None


class EnvVar(Model):
    name: str
    value: str | None = None
    value_from: EnvVarSource | None = None


class ConfigMapEnvSource(Model):
    name: str | None = None
    optional: bool | None = None


class SecretEnvSource(Model):
    name: str | None = None
    optional: bool | None = None


class EnvFromSource(Model):
    config_map_ref: ConfigMapEnvSource | None = None
    prefix: str | None = None
    secret_ref: SecretEnvSource | None = None


class ExecAction(Model):
    command: tuple[str, ...] | None = None


class HTTPHeader(Model):
    name: str
    value: str


class HTTPGetAction(Model):
    host: str | None = None
    http_headers: tuple[HTTPHeader, ...] | None = None
    path: str | None = None
    port: int | str
    scheme: str | None = None


class SleepAction(Model):
    seconds: int


class TCPSocketAction(Model):
    host: str | None = None
    port: int | str


class LifecycleHandler(Model):
    exec: ExecAction | None = None
    http_get: HTTPGetAction | None = None
    sleep: SleepAction | None = None
    tcp_socket: TCPSocketAction | None = None


class Lifecycle(Model):
    post_start: LifecycleHandler | None = None
    pre_stop: LifecycleHandler | None = None
    stop_signal: str | None = None


class GRPCAction(Model):
    port: int
    service: str | None = None


class Probe(Model):
    exec: ExecAction | None = None
    failure_threshold: int | None = None
    grpc: GRPCAction | None = None
    http_get: HTTPGetAction | None = None
    initial_delay_seconds: int | None = None
    period_seconds: int | None = None
    success_threshold: int | None = None
    tcp_socket: TCPSocketAction | None = None
    termination_grace_period_seconds: int | None = None
    timeout_seconds: int | None = None


class ContainerPort(Model):
    container_port: int
    host_ip: str | None = field(default=None, name="hostIP")
    host_port: int | None = None
    name: str | None = None
    protocol: str | None = None


class ContainerResizePolicy(Model):
    resource_name: str
    restart_policy: str


class ResourceClaim(Model):
    name: str
    request: str | None = None


class ResourceRequirements(Model):
    claims: tuple[ResourceClaim, ...] | None = None
    limits: Mapping[str, str] | None = None
    requests: Mapping[str, str] | None = None


class ContainerRestartRuleOnExitCodes(Model):
    operator: str
    values: tuple[int, ...] | None = None


class ContainerRestartRule(Model):
    action: str
    exit_codes: ContainerRestartRuleOnExitCodes | None = None


class AppArmorProfile(Model):
    localhost_profile: str | None = None
    type: str


class Capabilities(Model):
    add: tuple[str, ...] | None = None
    drop: tuple[str, ...] | None = None


class SELinuxOptions(Model):
    level: str | None = None
    role: str | None = None
    type: str | None = None
    user: str | None = None


class SeccompProfile(Model):
    localhost_profile: str | None = None
    type: str


class WindowsSecurityContextOptions(Model):
    gmsa_credential_spec: str | None = None
    gmsa_credential_spec_name: str | None = None
    host_process: bool | None = None
    run_as_user_name: str | None = None


class SecurityContext(Model):
    allow_privilege_escalation: bool | None = None
    app_armor_profile: AppArmorProfile | None = None
    capabilities: Capabilities | None = None
    privileged: bool | None = None
    proc_mount: str | None = None
    read_only_root_filesystem: bool | None = None
    run_as_group: int | None = None
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    se_linux_options: SELinuxOptions | None = None
    seccomp_profile: SeccompProfile | None = None
    windows_options: WindowsSecurityContextOptions | None = None


class VolumeDevice(Model):
    device_path: str
    name: str


class VolumeMount(Model):
    mount_path: str
    mount_propagation: str | None = None
    name: str
    read_only: bool | None = None
    recursive_read_only: str | None = None
    sub_path: str | None = None
    sub_path_expr: str | None = None


class Container(Model):
    args: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    env: tuple[EnvVar, ...] | None = None
    env_from: tuple[EnvFromSource, ...] | None = None
    image: str | None = None
    image_pull_policy: str | None = None
    lifecycle: Lifecycle | None = None
    liveness_probe: Probe | None = None
    name: str
    ports: tuple[ContainerPort, ...] | None = None
    readiness_probe: Probe | None = None
    resize_policy: tuple[ContainerResizePolicy, ...] | None = None
    resources: ResourceRequirements | None = None
    restart_policy: str | None = None
    restart_policy_rules: tuple[ContainerRestartRule, ...] | None = None
    security_context: SecurityContext | None = None
    startup_probe: Probe | None = None
    stdin: bool | None = None
    stdin_once: bool | None = None
    termination_message_path: str | None = None
    termination_message_policy: str | None = None
    tty: bool | None = None
    volume_devices: tuple[VolumeDevice, ...] | None = None
    volume_mounts: tuple[VolumeMount, ...] | None = None
    working_dir: str | None = None


class PodDNSConfigOption(Model):
    name: str | None = None
    value: str | None = None


class PodDNSConfig(Model):
    nameservers: tuple[str, ...] | None = None
    options: tuple[PodDNSConfigOption, ...] | None = None
    searches: tuple[str, ...] | None = None


class EphemeralContainer(Model):
    args: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    env: tuple[EnvVar, ...] | None = None
    env_from: tuple[EnvFromSource, ...] | None = None
    image: str | None = None
    image_pull_policy: str | None = None
    lifecycle: Lifecycle | None = None
    liveness_probe: Probe | None = None
    name: str
    ports: tuple[ContainerPort, ...] | None = None
    readiness_probe: Probe | None = None
    resize_policy: tuple[ContainerResizePolicy, ...] | None = None
    resources: ResourceRequirements | None = None
    restart_policy: str | None = None
    restart_policy_rules: tuple[ContainerRestartRule, ...] | None = None
    security_context: SecurityContext | None = None
    startup_probe: Probe | None = None
    stdin: bool | None = None
    stdin_once: bool | None = None
    target_container_name: str | None = None
    termination_message_path: str | None = None
    termination_message_policy: str | None = None
    tty: bool | None = None
    volume_devices: tuple[VolumeDevice, ...] | None = None
    volume_mounts: tuple[VolumeMount, ...] | None = None
    working_dir: str | None = None


class HostAlias(Model):
    hostnames: tuple[str, ...] | None = None
    ip: str


class LocalObjectReference(Model):
    name: str | None = None


class PodOS(Model):
    name: str


class PodReadinessGate(Model):
    condition_type: str


class PodResourceClaim(Model):
    name: str
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class PodSchedulingGate(Model):
    name: str


class Sysctl(Model):
    name: str
    value: str


class PodSecurityContext(Model):
    app_armor_profile: AppArmorProfile | None = None
    fs_group: int | None = None
    fs_group_change_policy: str | None = None
    run_as_group: int | None = None
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    se_linux_change_policy: str | None = None
    se_linux_options: SELinuxOptions | None = None
    seccomp_profile: SeccompProfile | None = None
    supplemental_groups: tuple[int, ...] | None = None
    supplemental_groups_policy: str | None = None
    sysctls: tuple[Sysctl, ...] | None = None
    windows_options: WindowsSecurityContextOptions | None = None


class Toleration(Model):
    effect: str | None = None
    key: str | None = None
    operator: str | None = None
    toleration_seconds: int | None = None
    value: str | None = None


class TopologySpreadConstraint(Model):
    label_selector: meta.LabelSelector | None = None
    match_label_keys: tuple[str, ...] | None = None
    max_skew: int
    min_domains: int | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None
    topology_key: str
    when_unsatisfiable: str


class AWSElasticBlockStoreVolumeSource(Model):
    fs_type: str | None = None
    partition: int | None = None
    read_only: bool | None = None
    volume_id: str = field(name="volumeID")


class AzureDiskVolumeSource(Model):
    caching_mode: str | None = None
    disk_name: str
    disk_uri: str = field(name="diskURI")
    fs_type: str | None = None
    kind: str | None = None
    read_only: bool | None = None


class AzureFileVolumeSource(Model):
    read_only: bool | None = None
    secret_name: str
    share_name: str


class CephFSVolumeSource(Model):
    monitors: tuple[str, ...] | None = None
    path: str | None = None
    read_only: bool | None = None
    secret_file: str | None = None
    secret_ref: LocalObjectReference | None = None
    user: str | None = None


class CinderVolumeSource(Model):
    fs_type: str | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference | None = None
    volume_id: str = field(name="volumeID")


class KeyToPath(Model):
    key: str
    mode: int | None = None
    path: str


class ConfigMapVolumeSource(Model):
    default_mode: int | None = None
    items: tuple[KeyToPath, ...] | None = None
    name: str | None = None
    optional: bool | None = None


class CSIVolumeSource(Model):
    driver: str
    fs_type: str | None = None
    node_publish_secret_ref: LocalObjectReference | None = None
    read_only: bool | None = None
    volume_attributes: Mapping[str, str] | None = None


class DownwardAPIVolumeFile(Model):
    field_ref: ObjectFieldSelector | None = None
    mode: int | None = None
    path: str
    resource_field_ref: ResourceFieldSelector | None = None


class DownwardAPIVolumeSource(Model):
    default_mode: int | None = None
    items: tuple[DownwardAPIVolumeFile, ...] | None = None


class EmptyDirVolumeSource(Model):
    medium: str | None = None
    size_limit: str | None = None


class TypedLocalObjectReference(Model):
    api_group: str | None = None
    kind: str
    name: str


class TypedObjectReference(Model):
    api_group: str | None = None
    kind: str
    name: str
    namespace: str | None = None


class VolumeResourceRequirements(Model):
    limits: Mapping[str, str] | None = None
    requests: Mapping[str, str] | None = None


class PersistentVolumeClaimSpec(Model):
    access_modes: tuple[str, ...] | None = None
    data_source: TypedLocalObjectReference | None = None
    data_source_ref: TypedObjectReference | None = None
    resources: VolumeResourceRequirements | None = None
    selector: meta.LabelSelector | None = None
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    volume_mode: str | None = None
    volume_name: str | None = None


class PersistentVolumeClaimTemplate(Model):
    metadata: Meta | None = None
    spec: PersistentVolumeClaimSpec


class EphemeralVolumeSource(Model):
    volume_claim_template: PersistentVolumeClaimTemplate | None = None


class FCVolumeSource(Model):
    fs_type: str | None = None
    lun: int | None = None
    read_only: bool | None = None
    target_wwns: tuple[str, ...] | None = field(default=None, name="targetWWNs")
    wwids: tuple[str, ...] | None = None


class FlexVolumeSource(Model):
    driver: str
    fs_type: str | None = None
    options: Mapping[str, str] | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference | None = None


class FlockerVolumeSource(Model):
    dataset_name: str | None = None
    dataset_uuid: str | None = field(default=None, name="datasetUUID")


class GCEPersistentDiskVolumeSource(Model):
    fs_type: str | None = None
    partition: int | None = None
    pd_name: str
    read_only: bool | None = None


class GitRepoVolumeSource(Model):
    directory: str | None = None
    repository: str
    revision: str | None = None


class GlusterfsVolumeSource(Model):
    endpoints: str
    path: str
    read_only: bool | None = None


class HostPathVolumeSource(Model):
    path: str
    type: str | None = None


class ImageVolumeSource(Model):
    pull_policy: str | None = None
    reference: str | None = None


class ISCSIVolumeSource(Model):
    chap_auth_discovery: bool | None = None
    chap_auth_session: bool | None = None
    fs_type: str | None = None
    initiator_name: str | None = None
    iqn: str
    iscsi_interface: str | None = None
    lun: int
    portals: tuple[str, ...] | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference | None = None
    target_portal: str


class NFSVolumeSource(Model):
    path: str
    read_only: bool | None = None
    server: str


class PersistentVolumeClaimVolumeSource(Model):
    claim_name: str
    read_only: bool | None = None


class PhotonPersistentDiskVolumeSource(Model):
    fs_type: str | None = None
    pd_id: str = field(name="pdID")


class PortworxVolumeSource(Model):
    fs_type: str | None = None
    read_only: bool | None = None
    volume_id: str = field(name="volumeID")


class ClusterTrustBundleProjection(Model):
    label_selector: meta.LabelSelector | None = None
    name: str | None = None
    optional: bool | None = None
    path: str
    signer_name: str | None = None


class ConfigMapProjection(Model):
    items: tuple[KeyToPath, ...] | None = None
    name: str | None = None
    optional: bool | None = None


class DownwardAPIProjection(Model):
    items: tuple[DownwardAPIVolumeFile, ...] | None = None


class PodCertificateProjection(Model):
    certificate_chain_path: str | None = None
    credential_bundle_path: str | None = None
    key_path: str | None = None
    key_type: str
    max_expiration_seconds: int | None = None
    signer_name: str


class SecretProjection(Model):
    items: tuple[KeyToPath, ...] | None = None
    name: str | None = None
    optional: bool | None = None


class ServiceAccountTokenProjection(Model):
    audience: str | None = None
    expiration_seconds: int | None = None
    path: str


class VolumeProjection(Model):
    cluster_trust_bundle: ClusterTrustBundleProjection | None = None
    config_map: ConfigMapProjection | None = None
    downward_api: DownwardAPIProjection | None = field(default=None, name="downwardAPI")
    pod_certificate: PodCertificateProjection | None = None
    secret: SecretProjection | None = None
    service_account_token: ServiceAccountTokenProjection | None = None


class ProjectedVolumeSource(Model):
    default_mode: int | None = None
    sources: tuple[VolumeProjection, ...] | None = None


class QuobyteVolumeSource(Model):
    group: str | None = None
    read_only: bool | None = None
    registry: str
    tenant: str | None = None
    user: str | None = None
    volume: str


class RBDVolumeSource(Model):
    fs_type: str | None = None
    image: str
    keyring: str | None = None
    monitors: tuple[str, ...] | None = None
    pool: str | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference | None = None
    user: str | None = None


class ScaleIOVolumeSource(Model):
    fs_type: str | None = None
    gateway: str
    protection_domain: str | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference
    ssl_enabled: bool | None = None
    storage_mode: str | None = None
    storage_pool: str | None = None
    system: str
    volume_name: str | None = None


class SecretVolumeSource(Model):
    default_mode: int | None = None
    items: tuple[KeyToPath, ...] | None = None
    optional: bool | None = None
    secret_name: str | None = None


class StorageOSVolumeSource(Model):
    fs_type: str | None = None
    read_only: bool | None = None
    secret_ref: LocalObjectReference | None = None
    volume_name: str | None = None
    volume_namespace: str | None = None


class VsphereVirtualDiskVolumeSource(Model):
    fs_type: str | None = None
    storage_policy_id: str | None = field(default=None, name="storagePolicyID")
    storage_policy_name: str | None = None
    volume_path: str


class Volume(Model):
    aws_elastic_block_store: AWSElasticBlockStoreVolumeSource | None = None
    azure_disk: AzureDiskVolumeSource | None = None
    azure_file: AzureFileVolumeSource | None = None
    cephfs: CephFSVolumeSource | None = None
    cinder: CinderVolumeSource | None = None
    config_map: ConfigMapVolumeSource | None = None
    csi: CSIVolumeSource | None = None
    downward_api: DownwardAPIVolumeSource | None = field(default=None, name="downwardAPI")
    empty_dir: EmptyDirVolumeSource | None = None
    ephemeral: EphemeralVolumeSource | None = None
    fc: FCVolumeSource | None = None
    flex_volume: FlexVolumeSource | None = None
    flocker: FlockerVolumeSource | None = None
    gce_persistent_disk: GCEPersistentDiskVolumeSource | None = None
    git_repo: GitRepoVolumeSource | None = None
    glusterfs: GlusterfsVolumeSource | None = None
    host_path: HostPathVolumeSource | None = None
    image: ImageVolumeSource | None = None
    iscsi: ISCSIVolumeSource | None = None
    name: str
    nfs: NFSVolumeSource | None = None
    persistent_volume_claim: PersistentVolumeClaimVolumeSource | None = None
    photon_persistent_disk: PhotonPersistentDiskVolumeSource | None = None
    portworx_volume: PortworxVolumeSource | None = None
    projected: ProjectedVolumeSource | None = None
    quobyte: QuobyteVolumeSource | None = None
    rbd: RBDVolumeSource | None = None
    scale_io: ScaleIOVolumeSource | None = field(default=None, name="scaleIO")
    secret: SecretVolumeSource | None = None
    storageos: StorageOSVolumeSource | None = None
    vsphere_volume: VsphereVirtualDiskVolumeSource | None = None


class PodSpec(Model):
    active_deadline_seconds: int | None = None
    affinity: Affinity | None = None
    automount_service_account_token: bool | None = None
    containers: tuple[Container, ...] | None = None
    dns_config: PodDNSConfig | None = None
    dns_policy: str | None = None
    enable_service_links: bool | None = None
    ephemeral_containers: tuple[EphemeralContainer, ...] | None = None
    host_aliases: tuple[HostAlias, ...] | None = None
    host_ipc: bool | None = field(default=None, name="hostIPC")
    host_network: bool | None = None
    host_pid: bool | None = field(default=None, name="hostPID")
    host_users: bool | None = None
    hostname: str | None = None
    hostname_override: str | None = None
    image_pull_secrets: tuple[LocalObjectReference, ...] | None = None
    init_containers: tuple[Container, ...] | None = None
    node_name: str | None = None
    node_selector: Mapping[str, str] | None = None
    os: PodOS | None = None
    overhead: Mapping[str, str] | None = None
    preemption_policy: str | None = None
    priority: int | None = None
    priority_class_name: str | None = None
    readiness_gates: tuple[PodReadinessGate, ...] | None = None
    resource_claims: tuple[PodResourceClaim, ...] | None = None
    resources: ResourceRequirements | None = None
    restart_policy: str | None = None
    runtime_class_name: str | None = None
    scheduler_name: str | None = None
    scheduling_gates: tuple[PodSchedulingGate, ...] | None = None
    security_context: PodSecurityContext | None = None
    service_account: str | None = None
    service_account_name: str | None = None
    set_hostname_as_fqdn: bool | None = field(default=None, name="setHostnameAsFQDN")
    share_process_namespace: bool | None = None
    subdomain: str | None = None
    termination_grace_period_seconds: int | None = None
    tolerations: tuple[Toleration, ...] | None = None
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] | None = None
    volumes: tuple[Volume, ...] | None = None


class PodCondition(Model):
    last_probe_time: datetime | None = None
    last_transition_time: datetime | None = None
    message: str | None = None
    observed_generation: int | None = None
    reason: str | None = None
    status: str
    type: str


class ResourceHealth(Model):
    health: str | None = None
    resource_id: str = field(name="resourceID")


class ResourceStatus(Model):
    name: str
    resources: tuple[ResourceHealth, ...] | None = None


class ContainerStateRunning(Model):
    started_at: datetime | None = None


class ContainerStateTerminated(Model):
    container_id: str | None = field(default=None, name="containerID")
    exit_code: int
    finished_at: datetime | None = None
    message: str | None = None
    reason: str | None = None
    signal: int | None = None
    started_at: datetime | None = None


class ContainerStateWaiting(Model):
    message: str | None = None
    reason: str | None = None


class ContainerState(Model):
    running: ContainerStateRunning | None = None
    terminated: ContainerStateTerminated | None = None
    waiting: ContainerStateWaiting | None = None


class LinuxContainerUser(Model):
    gid: int
    supplemental_groups: tuple[int, ...] | None = None
    uid: int


class ContainerUser(Model):
    linux: LinuxContainerUser | None = None


class VolumeMountStatus(Model):
    mount_path: str
    name: str
    read_only: bool | None = None
    recursive_read_only: str | None = None


class ContainerStatus(Model):
    allocated_resources: Mapping[str, str] | None = None
    allocated_resources_status: tuple[ResourceStatus, ...] | None = None
    container_id: str | None = field(default=None, name="containerID")
    image: str
    image_id: str = field(name="imageID")
    last_state: ContainerState | None = None
    name: str
    ready: bool
    resources: ResourceRequirements | None = None
    restart_count: int
    started: bool | None = None
    state: ContainerState | None = None
    stop_signal: str | None = None
    user: ContainerUser | None = None
    volume_mounts: tuple[VolumeMountStatus, ...] | None = None


class ContainerExtendedResourceRequest(Model):
    container_name: str
    request_name: str
    resource_name: str


class PodExtendedResourceClaimStatus(Model):
    request_mappings: tuple[ContainerExtendedResourceRequest, ...] | None = None
    resource_claim_name: str


class HostIP(Model):
    ip: str


class PodIP(Model):
    ip: str


class PodResourceClaimStatus(Model):
    name: str
    resource_claim_name: str | None = None


class PodStatus(Model):
    conditions: tuple[PodCondition, ...] | None = None
    container_statuses: tuple[ContainerStatus, ...] | None = None
    ephemeral_container_statuses: tuple[ContainerStatus, ...] | None = None
    extended_resource_claim_status: PodExtendedResourceClaimStatus | None = None
    host_ip: str | None = field(default=None, name="hostIP")
    host_ips: tuple[HostIP, ...] | None = field(default=None, name="hostIPs")
    init_container_statuses: tuple[ContainerStatus, ...] | None = None
    message: str | None = None
    nominated_node_name: str | None = None
    observed_generation: int | None = None
    phase: str | None = None
    pod_ip: str | None = field(default=None, name="podIP")
    pod_ips: tuple[PodIP, ...] | None = field(default=None, name="podIPs")
    qos_class: str | None = None
    reason: str | None = None
    resize: str | None = None
    resource_claim_statuses: tuple[PodResourceClaimStatus, ...] | None = None
    start_time: datetime | None = None


@resource("v1")
class Pod(Resource):
    spec: PodSpec | None = None
    status: PodStatus | None = None


class ServicePort(Model):
    app_protocol: str | None = None
    name: str | None = None
    node_port: int | None = None
    port: int
    protocol: str | None = None
    target_port: int | str | None = None


class ClientIPConfig(Model):
    timeout_seconds: int | None = None


class SessionAffinityConfig(Model):
    client_ip: ClientIPConfig | None = field(default=None, name="clientIP")


class ServiceSpec(Model):
    allocate_load_balancer_node_ports: bool | None = None
    cluster_ip: str | None = field(default=None, name="clusterIP")
    cluster_ips: tuple[str, ...] | None = field(default=None, name="clusterIPs")
    external_ips: tuple[str, ...] | None = field(default=None, name="externalIPs")
    external_name: str | None = None
    external_traffic_policy: str | None = None
    health_check_node_port: int | None = None
    internal_traffic_policy: str | None = None
    ip_families: tuple[str, ...] | None = None
    ip_family_policy: str | None = None
    load_balancer_class: str | None = None
    load_balancer_ip: str | None = field(default=None, name="loadBalancerIP")
    load_balancer_source_ranges: tuple[str, ...] | None = None
    ports: tuple[ServicePort, ...] | None = None
    publish_not_ready_addresses: bool | None = None
    selector: Mapping[str, str] | None = None
    session_affinity: str | None = None
    session_affinity_config: SessionAffinityConfig | None = None
    traffic_distribution: str | None = None
    type: str | None = None


class PortStatus(Model):
    error: str | None = None
    port: int
    protocol: str


class LoadBalancerIngress(Model):
    hostname: str | None = None
    ip: str | None = None
    ip_mode: str | None = None
    ports: tuple[PortStatus, ...] | None = None


class LoadBalancerStatus(Model):
    ingress: tuple[LoadBalancerIngress, ...] | None = None


class ServiceStatus(Model):
    conditions: tuple[meta.Condition, ...] | None = None
    load_balancer: LoadBalancerStatus | None = None


@resource("v1")
class Service(Resource):
    spec: ServiceSpec | None = None
    status: ServiceStatus | None = None


class ObjectReference(Model):
    api_version: str | None = None
    field_path: str | None = None
    kind: str | None = None
    name: str | None = None
    namespace: str | None = None
    resource_version: str | None = None
    uid: str | None = None


@resource("v1")
class ServiceAccount(Resource):
    automount_service_account_token: bool | None = None
    image_pull_secrets: tuple[LocalObjectReference, ...] | None = None
    secrets: tuple[ObjectReference, ...] | None = None


class PersistentVolumeClaimCondition(Model):
    last_probe_time: datetime | None = None
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class ModifyVolumeStatus(Model):
    status: str
    target_volume_attributes_class_name: str | None = None


class PersistentVolumeClaimStatus(Model):
    access_modes: tuple[str, ...] | None = None
    allocated_resource_statuses: Mapping[str, str] | None = None
    allocated_resources: Mapping[str, str] | None = None
    capacity: Mapping[str, str] | None = None
    conditions: tuple[PersistentVolumeClaimCondition, ...] | None = None
    current_volume_attributes_class_name: str | None = None
    modify_volume_status: ModifyVolumeStatus | None = None
    phase: str | None = None


@resource("v1")
class PersistentVolumeClaim(Resource):
    spec: PersistentVolumeClaimSpec | None = None
    status: PersistentVolumeClaimStatus | None = None


class AzureFilePersistentVolumeSource(Model):
    read_only: bool | None = None
    secret_name: str
    secret_namespace: str | None = None
    share_name: str


class SecretReference(Model):
    name: str | None = None
    namespace: str | None = None


class CephFSPersistentVolumeSource(Model):
    monitors: tuple[str, ...] | None = None
    path: str | None = None
    read_only: bool | None = None
    secret_file: str | None = None
    secret_ref: SecretReference | None = None
    user: str | None = None


class CinderPersistentVolumeSource(Model):
    fs_type: str | None = None
    read_only: bool | None = None
    secret_ref: SecretReference | None = None
    volume_id: str = field(name="volumeID")


class CSIPersistentVolumeSource(Model):
    controller_expand_secret_ref: SecretReference | None = None
    controller_publish_secret_ref: SecretReference | None = None
    driver: str
    fs_type: str | None = None
    node_expand_secret_ref: SecretReference | None = None
    node_publish_secret_ref: SecretReference | None = None
    node_stage_secret_ref: SecretReference | None = None
    read_only: bool | None = None
    volume_attributes: Mapping[str, str] | None = None
    volume_handle: str


class FlexPersistentVolumeSource(Model):
    driver: str
    fs_type: str | None = None
    options: Mapping[str, str] | None = None
    read_only: bool | None = None
    secret_ref: SecretReference | None = None


class GlusterfsPersistentVolumeSource(Model):
    endpoints: str
    endpoints_namespace: str | None = None
    path: str
    read_only: bool | None = None


class ISCSIPersistentVolumeSource(Model):
    chap_auth_discovery: bool | None = None
    chap_auth_session: bool | None = None
    fs_type: str | None = None
    initiator_name: str | None = None
    iqn: str
    iscsi_interface: str | None = None
    lun: int
    portals: tuple[str, ...] | None = None
    read_only: bool | None = None
    secret_ref: SecretReference | None = None
    target_portal: str


class LocalVolumeSource(Model):
    fs_type: str | None = None
    path: str


class VolumeNodeAffinity(Model):
    required: NodeSelector | None = None


class RBDPersistentVolumeSource(Model):
    fs_type: str | None = None
    image: str
    keyring: str | None = None
    monitors: tuple[str, ...] | None = None
    pool: str | None = None
    read_only: bool | None = None
    secret_ref: SecretReference | None = None
    user: str | None = None


class ScaleIOPersistentVolumeSource(Model):
    fs_type: str | None = None
    gateway: str
    protection_domain: str | None = None
    read_only: bool | None = None
    secret_ref: SecretReference
    ssl_enabled: bool | None = None
    storage_mode: str | None = None
    storage_pool: str | None = None
    system: str
    volume_name: str | None = None


class StorageOSPersistentVolumeSource(Model):
    fs_type: str | None = None
    read_only: bool | None = None
    secret_ref: ObjectReference | None = None
    volume_name: str | None = None
    volume_namespace: str | None = None


class PersistentVolumeSpec(Model):
    access_modes: tuple[str, ...] | None = None
    aws_elastic_block_store: AWSElasticBlockStoreVolumeSource | None = None
    azure_disk: AzureDiskVolumeSource | None = None
    azure_file: AzureFilePersistentVolumeSource | None = None
    capacity: Mapping[str, str] | None = None
    cephfs: CephFSPersistentVolumeSource | None = None
    cinder: CinderPersistentVolumeSource | None = None
    claim_ref: ObjectReference | None = None
    csi: CSIPersistentVolumeSource | None = None
    fc: FCVolumeSource | None = None
    flex_volume: FlexPersistentVolumeSource | None = None
    flocker: FlockerVolumeSource | None = None
    gce_persistent_disk: GCEPersistentDiskVolumeSource | None = None
    glusterfs: GlusterfsPersistentVolumeSource | None = None
    host_path: HostPathVolumeSource | None = None
    iscsi: ISCSIPersistentVolumeSource | None = None
    local: LocalVolumeSource | None = None
    mount_options: tuple[str, ...] | None = None
    nfs: NFSVolumeSource | None = None
    node_affinity: VolumeNodeAffinity | None = None
    persistent_volume_reclaim_policy: str | None = None
    photon_persistent_disk: PhotonPersistentDiskVolumeSource | None = None
    portworx_volume: PortworxVolumeSource | None = None
    quobyte: QuobyteVolumeSource | None = None
    rbd: RBDPersistentVolumeSource | None = None
    scale_io: ScaleIOPersistentVolumeSource | None = field(default=None, name="scaleIO")
    storage_class_name: str | None = None
    storageos: StorageOSPersistentVolumeSource | None = None
    volume_attributes_class_name: str | None = None
    volume_mode: str | None = None
    vsphere_volume: VsphereVirtualDiskVolumeSource | None = None


class PersistentVolumeStatus(Model):
    last_phase_transition_time: datetime | None = None
    message: str | None = None
    phase: str | None = None
    reason: str | None = None


@resource("v1", namespaced=False)
class PersistentVolume(Resource):
    spec: PersistentVolumeSpec | None = None
    status: PersistentVolumeStatus | None = None


class ConfigMapNodeConfigSource(Model):
    kubelet_config_key: str
    name: str
    namespace: str
    resource_version: str | None = None
    uid: str | None = None


class NodeConfigSource(Model):
    config_map: ConfigMapNodeConfigSource | None = None


class Taint(Model):
    effect: str
    key: str
    time_added: datetime | None = None
    value: str | None = None


class NodeSpec(Model):
    config_source: NodeConfigSource | None = None
    external_id: str | None = field(default=None, name="externalID")
    pod_cidr: str | None = field(default=None, name="podCIDR")
    pod_cidrs: tuple[str, ...] | None = field(default=None, name="podCIDRs")
    provider_id: str | None = field(default=None, name="providerID")
    taints: tuple[Taint, ...] | None = None
    unschedulable: bool | None = None


class NodeAddress(Model):
    address: str
    type: str


class NodeCondition(Model):
    last_heartbeat_time: datetime | None = None
    last_transition_time: datetime | None = None
    message: str | None = None
    reason: str | None = None
    status: str
    type: str


class NodeConfigStatus(Model):
    active: NodeConfigSource | None = None
    assigned: NodeConfigSource | None = None
    error: str | None = None
    last_known_good: NodeConfigSource | None = None


class DaemonEndpoint(Model):
    port: int = field(name="Port")


class NodeDaemonEndpoints(Model):
    kubelet_endpoint: DaemonEndpoint | None = None


class NodeFeatures(Model):
    supplemental_groups_policy: bool | None = None


class ContainerImage(Model):
    names: tuple[str, ...] | None = None
    size_bytes: int | None = None


class NodeSwapStatus(Model):
    capacity: int | None = None


class NodeSystemInfo(Model):
    architecture: str
    boot_id: str = field(name="bootID")
    container_runtime_version: str
    kernel_version: str
    kube_proxy_version: str
    kubelet_version: str
    machine_id: str = field(name="machineID")
    operating_system: str
    os_image: str
    swap: NodeSwapStatus | None = None
    system_uuid: str = field(name="systemUUID")


class NodeRuntimeHandlerFeatures(Model):
    recursive_read_only_mounts: bool | None = None
    user_namespaces: bool | None = None


class NodeRuntimeHandler(Model):
    features: NodeRuntimeHandlerFeatures | None = None
    name: str | None = None


class AttachedVolume(Model):
    device_path: str
    name: str


class NodeStatus(Model):
    addresses: tuple[NodeAddress, ...] | None = None
    allocatable: Mapping[str, str] | None = None
    capacity: Mapping[str, str] | None = None
    conditions: tuple[NodeCondition, ...] | None = None
    config: NodeConfigStatus | None = None
    daemon_endpoints: NodeDaemonEndpoints | None = None
    features: NodeFeatures | None = None
    images: tuple[ContainerImage, ...] | None = None
    node_info: NodeSystemInfo | None = None
    phase: str | None = None
    runtime_handlers: tuple[NodeRuntimeHandler, ...] | None = None
    volumes_attached: tuple[AttachedVolume, ...] | None = None
    volumes_in_use: tuple[str, ...] | None = None


@resource("v1", namespaced=False)
class Node(Resource):
    spec: NodeSpec | None = None
    status: NodeStatus | None = None


class ScopedResourceSelectorRequirement(Model):
    operator: str
    scope_name: str
    values: tuple[str, ...] | None = None


class ScopeSelector(Model):
    match_expressions: tuple[ScopedResourceSelectorRequirement, ...] | None = None


class ResourceQuotaSpec(Model):
    hard: Mapping[str, str] | None = None
    scope_selector: ScopeSelector | None = None
    scopes: tuple[str, ...] | None = None


class ResourceQuotaStatus(Model):
    hard: Mapping[str, str] | None = None
    used: Mapping[str, str] | None = None


@resource("v1")
class ResourceQuota(Resource):
    spec: ResourceQuotaSpec | None = None
    status: ResourceQuotaStatus | None = None


class LimitRangeItem(Model):
    default: Mapping[str, str] | None = None
    default_request: Mapping[str, str] | None = None
    max: Mapping[str, str] | None = None
    max_limit_request_ratio: Mapping[str, str] | None = None
    min: Mapping[str, str] | None = None
    type: str


class LimitRangeSpec(Model):
    limits: tuple[LimitRangeItem, ...] | None = None


@resource("v1")
class LimitRange(Resource):
    spec: LimitRangeSpec | None = None


class PodTemplateSpec(Model):
    metadata: Meta | None = None
    spec: PodSpec | None = None


class TopologySelectorLabelRequirement(Model):
    key: str
    values: tuple[str, ...] | None = None


class TopologySelectorTerm(Model):
    match_label_expressions: tuple[TopologySelectorLabelRequirement, ...] | None = None
