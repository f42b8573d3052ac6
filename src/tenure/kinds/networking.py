"""The `networking` types of Kubernetes. Written by `make kinds`."""

from tenure import Model, Resource, field, resource
from tenure.kinds import core, meta


class ServiceBackendPort(Model):
    name: str | None = None
    number: int | None = None


class IngressServiceBackend(Model):
    name: str
    port: ServiceBackendPort | None = None


class IngressBackend(Model):
    resource: core.TypedLocalObjectReference | None = None
    service: IngressServiceBackend | None = None


class HTTPIngressPath(Model):
    backend: IngressBackend
    path: str | None = None
    path_type: str


class HTTPIngressRuleValue(Model):
    paths: tuple[HTTPIngressPath, ...] | None = None


class IngressRule(Model):
    host: str | None = None
    http: HTTPIngressRuleValue | None = None


class IngressTLS(Model):
    hosts: tuple[str, ...] | None = None
    secret_name: str | None = None


class IngressSpec(Model):
    default_backend: IngressBackend | None = None
    ingress_class_name: str | None = None
    rules: tuple[IngressRule, ...] | None = None
    tls: tuple[IngressTLS, ...] | None = None


class IngressPortStatus(Model):
    error: str | None = None
    port: int
    protocol: str


class IngressLoadBalancerIngress(Model):
    hostname: str | None = None
    ip: str | None = None
    ports: tuple[IngressPortStatus, ...] | None = None


class IngressLoadBalancerStatus(Model):
    ingress: tuple[IngressLoadBalancerIngress, ...] | None = None


class IngressStatus(Model):
    load_balancer: IngressLoadBalancerStatus | None = None


@resource("networking.k8s.io/v1")
class Ingress(Resource):
    spec: IngressSpec | None = None
    status: IngressStatus | None = None


class IngressClassParametersReference(Model):
    api_group: str | None = None
    kind: str
    name: str
    namespace: str | None = None
    scope: str | None = None


class IngressClassSpec(Model):
    controller: str | None = None
    parameters: IngressClassParametersReference | None = None


@resource("networking.k8s.io/v1", namespaced=False)
class IngressClass(Resource):
    spec: IngressClassSpec | None = None


class NetworkPolicyPort(Model):
    end_port: int | None = None
    port: int | str | None = None
    protocol: str | None = None


class IPBlock(Model):
    cidr: str
    except_: tuple[str, ...] | None = field(default=None, name="except")


class NetworkPolicyPeer(Model):
    ip_block: IPBlock | None = None
    namespace_selector: meta.LabelSelector | None = None
    pod_selector: meta.LabelSelector | None = None


class NetworkPolicyEgressRule(Model):
    ports: tuple[NetworkPolicyPort, ...] | None = None
    to: tuple[NetworkPolicyPeer, ...] | None = None


class NetworkPolicyIngressRule(Model):
    from_: tuple[NetworkPolicyPeer, ...] | None = field(default=None, name="from")
    ports: tuple[NetworkPolicyPort, ...] | None = None


class NetworkPolicySpec(Model):
    egress: tuple[NetworkPolicyEgressRule, ...] | None = None
    ingress: tuple[NetworkPolicyIngressRule, ...] | None = None
    pod_selector: meta.LabelSelector | None = None
    policy_types: tuple[str, ...] | None = None


@resource("networking.k8s.io/v1")
class NetworkPolicy(Resource):
    spec: NetworkPolicySpec | None = None
