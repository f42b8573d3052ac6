"""The CRDs that tests install: the upstream projects' own if TENURE_UPSTREAM_CRDS names a folder of them."""

import functools
import os
from pathlib import Path

from tenure.kube.files.manifests import read_manifests
from tenure.kube.schema import crd
from tenure.testing import kube


def upstream_crd(name):
    """The upstream CRD with this name, or None."""
    folder = os.environ.get("TENURE_UPSTREAM_CRDS")
    return _find(Path(folder), name) if folder else None


@functools.cache
def _find(folder, name):
    files = sorted(folder.rglob("*.yaml"))
    assert files, f"TENURE_UPSTREAM_CRDS names {folder}, which holds no .yaml file"
    # Parsing them all would take seconds.
    likely = [file for file in files if name in file.read_text()]
    return next((doc.body for doc in read_manifests(likely) if doc.body["metadata"]["name"] == name), None)


def crd_for(kind):
    return upstream_crd(kind.crd_name) or crd.crd_for(kind)


def crds_for(*sources):
    """The CRDs for models, controllers or targets, as `kube.install_crds` would choose them."""
    return kube.crds_for(sources, crd_for)


def serving_only(kind, name):
    """The kind's CRD as a release that stored this older version left it."""
    found = crd_for(kind)
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": name, "served": True, "schema": anything, "subresources": {"status": {}}}
    version = next((v for v in found["spec"]["versions"] if v["name"] == name), version)
    return found | {"spec": found["spec"] | {"versions": [version | {"storage": True}]}}
