import pytest

from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.kube.crd import crd_for
from tests.support.crds import upstream_crd


def fields(schema, path=""):
    """Each field's path, type and default (false is as good as none), and whether a spec must give it."""
    for name, inner in schema.get("properties", {}).items():
        required = name in schema.get("required", ()) and "default" not in inner and path.startswith(".spec")
        yield f"{path}.{name}", inner["type"], inner.get("default") or None, required
        yield from fields(inner.get("items", inner), f"{path}.{name}")


def outline(crd):
    spec = crd["spec"]
    (version,) = spec["versions"]
    names = spec["group"], spec["scope"], spec["names"]["kind"], version["name"], version["subresources"]
    return names, set(fields(version["schema"]["openAPIV3Schema"]))


@pytest.mark.parametrize("model", [InfobloxInstance, InfobloxIPPool])
def test_kind_has_the_same_fields_as_upstreams(model):
    upstream = upstream_crd(model.__kind__.crd_name)
    if upstream is None:
        pytest.skip("TENURE_UPSTREAM_CRDS names no copy of the upstream CRD")
    assert outline(crd_for(model.__kind__)) == outline(upstream)
