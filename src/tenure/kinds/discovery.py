"""The `discovery` types of Kubernetes. Written by `make kinds`."""

from collections.abc import Mapping

from tenure import Model, Resource, resource
from tenure.kinds import core


class EndpointConditions(Model):
    ready: bool | None = None
    serving: bool | None = None
    terminating: bool | None = None


class ForNode(Model):
    name: str


class ForZone(Model):
    name: str


class EndpointHints(Model):
    for_nodes: tuple[ForNode, ...] | None = None
    for_zones: tuple[ForZone, ...] | None = None


class Endpoint(Model):
    addresses: tuple[str, ...] | None = None
    conditions: EndpointConditions | None = None
    deprecated_topology: Mapping[str, str] | None = None
    hints: EndpointHints | None = None
    hostname: str | None = None
    node_name: str | None = None
    target_ref: core.ObjectReference | None = None
    zone: str | None = None


class EndpointPort(Model):
    app_protocol: str | None = None
    name: str | None = None
    port: int | None = None
    protocol: str | None = None


@resource("discovery.k8s.io/v1")
class EndpointSlice(Resource):
    address_type: str
    endpoints: tuple[Endpoint, ...] | None = None
    ports: tuple[EndpointPort, ...] | None = None
