"""An installation as the two files that `clusterctl init --ipam` reads."""

from __future__ import annotations

from importlib.metadata import version

from tenure.install.objects import Installation
from tenure.kube.files.manifests import dump_manifests

_CONTRACT = "v1beta2"


def clusterctl_files(installation: Installation) -> dict[str, str]:
    objects = installation.objects()
    for obj in objects:
        labels = {"cluster.x-k8s.io/provider": "ipam-tenure"}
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
    return {"ipam-components.yaml": dump_manifests(objects), "metadata.yaml": dump_manifests([metadata])}
