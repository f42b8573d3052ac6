"""The generated CRDs against upstream's."""

import pytest

from tenure.kube.schema.crd import crd_for
from tenure.targets import kinds_of, load_targets
from tests.support.crds import upstream_crd

KINDS = [kind for kind in kinds_of(load_targets(["ipam"])) if kind.group == "ipam.cluster.x-k8s.io"]


def fields(schema, path=""):
    """Each field's path, type and default (false is as good as none), and whether a spec must give it."""
    for name, inner in schema.get("properties", {}).items():
        required = name in schema.get("required", ()) and "default" not in inner and path.startswith(".spec")
        if f"{path}.{name}" != ".status.deprecated":  # Cluster API's conversion keeps that up.
            yield f"{path}.{name}", inner["type"], inner.get("default") or None, required
            yield from fields(inner.get("items", inner), f"{path}.{name}")


def outline(crd):
    spec = crd["spec"]
    (version,) = (version for version in spec["versions"] if version["storage"])
    names = (
        spec["group"],
        spec["scope"],
        spec["names"]["kind"],
        version["name"],
        version.get("subresources") or {},
    )
    return names, set(fields(version["schema"]["openAPIV3Schema"]))


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_kind_has_the_same_fields_as_upstreams(kind):
    upstream = upstream_crd(kind.crd_name)
    if upstream is None:
        pytest.skip("TENURE_UPSTREAM_CRDS names no copy of the upstream CRD")
    assert outline(crd_for(kind)) == outline(upstream)
