"""The `storage` types of Kubernetes. Written by `make kinds`."""

from collections.abc import Mapping

from tenure import Resource, resource
from tenure.kinds import core


@resource("storage.k8s.io/v1", namespaced=False)
class StorageClass(Resource):
    allow_volume_expansion: bool | None = None
    allowed_topologies: tuple[core.TopologySelectorTerm, ...] | None = None
    mount_options: tuple[str, ...] | None = None
    parameters: Mapping[str, str] | None = None
    provisioner: str
    reclaim_policy: str | None = None
    volume_binding_mode: str | None = None
