"""An installation as the files that `clusterctl init` and `clusterctl generate cluster` read."""

from __future__ import annotations

import dataclasses
from importlib import resources
from importlib.metadata import version

from tenure.install.objects import Installation
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import dump_manifests

_CONTRACT = "v1beta2"
_LONGEST_NAME = 48  # With "infrastructure-" before it, the 63 characters of a label.
_INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io"
# Cluster API derives the plural of each kind that it refers to. `clusterctl init` refuses any CRD with
# another plural, such as `metal3datas`, unless that has this annotation.
_REFERRED_TO = ("Cluster", "Machine", "MachinePool", "Remediation", "Template")
_ANY_PLURAL = "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check"


def clusterctl_files(installation: Installation) -> dict[str, str]:
    objects = dataclasses.replace(installation, image=_in_full(installation.image)).objects()
    kinds = [each.kind for each in installation.controllers]
    # clusterctl looks for the file of one type of provider. Serving a Cluster's own object decides which.
    clusters = [
        kind.name for kind in kinds if kind.group == _INFRASTRUCTURE and kind.name.endswith("Cluster")
    ]
    provider = "infrastructure" if clusters else "ipam"
    if len(installation.name) > _LONGEST_NAME:
        raise TenureError(f"a provider's name has at most {_LONGEST_NAME} characters; pass a shorter --name")
    for obj in objects:
        # clusterctl deletes and upgrades whatever has this label, so no two installations may share it.
        labels = {"cluster.x-k8s.io/provider": f"{provider}-{installation.name}"}
        if obj["kind"] == "CustomResourceDefinition":
            labels[f"cluster.x-k8s.io/{_CONTRACT}"] = obj["spec"]["versions"][0]["name"]
            if not obj["spec"]["names"]["kind"].endswith(_REFERRED_TO):
                obj["metadata"]["annotations"] = obj["metadata"].get("annotations", {}) | {_ANY_PLURAL: ""}
        obj["metadata"]["labels"] = obj["metadata"].get("labels", {}) | labels
    major, minor = map(int, version("tenure").split(".")[:2])
    # `clusterctl upgrade` looks up the installed version's series in the new version's file.
    series = [{"major": major, "minor": each, "contract": _CONTRACT} for each in range(minor, -1, -1)]
    metadata = {
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": series,
    }
    return {
        f"{provider}-components.yaml": dump_manifests(objects),
        "metadata.yaml": dump_manifests([metadata]),
        **_templates(clusters),
    }


def _templates(cluster_kinds: list[str]) -> dict[str, str]:
    """The folder `cluster_templates` has a folder for each kind of cluster that Tenure bundles."""
    folders = (resources.files(__package__) / "cluster_templates").iterdir()
    files = [file for folder in folders if folder.name in cluster_kinds for file in folder.iterdir()]
    return {file.name: file.read_text(encoding="utf-8") for file in files}


def _in_full(image: str) -> str:
    """clusterctl refuses a name without a registry. This is what a container runtime takes it to mean."""
    first, slash, _ = image.partition("/")
    if slash and ("." in first or ":" in first or first == "localhost"):
        return image
    return f"docker.io/{image}" if slash else f"docker.io/library/{image}"
