"""An installation as the two files that `clusterctl init` reads."""

from __future__ import annotations

import dataclasses
from importlib.metadata import version

from tenure.install.objects import Installation
from tenure.kube.files.manifests import dump_manifests

_CONTRACT = "v1beta2"
_INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io"


def clusterctl_files(installation: Installation) -> dict[str, str]:
    objects = dataclasses.replace(installation, image=_in_full(installation.image)).objects()
    kinds = [each.kind for each in installation.controllers]
    # clusterctl looks for the file of one type of provider. Serving a Cluster's own object decides which.
    serves_clusters = any(kind.group == _INFRASTRUCTURE and kind.name.endswith("Cluster") for kind in kinds)
    provider = "infrastructure" if serves_clusters else "ipam"
    for obj in objects:
        labels = {"cluster.x-k8s.io/provider": f"{provider}-tenure"}
        if obj["kind"] == "CustomResourceDefinition":
            labels[f"cluster.x-k8s.io/{_CONTRACT}"] = obj["spec"]["versions"][0]["name"]
        obj["metadata"]["labels"] = obj["metadata"].get("labels", {}) | labels
    major, minor = map(int, version("tenure").split(".")[:2])
    series = [{"major": major, "minor": minor, "contract": _CONTRACT}]
    metadata = {
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": series,
    }
    return {
        f"{provider}-components.yaml": dump_manifests(objects),
        "metadata.yaml": dump_manifests([metadata]),
    }


def _in_full(image: str) -> str:
    """clusterctl refuses a name without a registry. This is what a container runtime takes it to mean."""
    first, slash, _ = image.partition("/")
    if slash and ("." in first or ":" in first or first == "localhost"):
        return image
    return f"docker.io/{image}" if slash else f"docker.io/library/{image}"
