import pytest

from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.builtin import ConfigMap
from tenure.kube.model.resource import Meta
from tenure.testing import eventually

TWO_MAPS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: a, labels: {pick: me}}
data: {x: "1"}
---
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b}
"""


def crd(group):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"sprockets.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Sprocket", "plural": "sprockets"},
            "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def test_objects_live_in_the_namespace_of_the_test(kube, namespace):
    assert kube.apply(TWO_MAPS)["metadata"]["namespace"] == namespace
    assert [obj["metadata"]["name"] for obj in kube.list("configmaps")] == ["a", "b"]
    assert [obj["metadata"]["name"] for obj in kube.list(ConfigMap, selector="pick=me")] == ["a"]
    assert kube.get("ConfigMap", "a", namespace="default") is None
    assert kube.patch("ConfigMap", "a", {"data": {"x": None, "y": "2"}})["data"] == {"y": "2"}
    kube.delete("ConfigMap", "a")
    kube.delete("ConfigMap", "a")
    assert kube.get("ConfigMap", "a") is None


def test_create_refuses_an_object_that_exists(kube):
    model = ConfigMap(metadata=Meta(name="a"), data={"x": "1"})
    assert kube.create(model)["data"] == {"x": "1"}
    with pytest.raises(ApiError, match="already exists"):
        kube.create(model)


def test_a_new_kind_has_status_and_garbage_collection(kube):
    kube.install_crds(crd("one.testing.tenure.dev"))
    kind = "Sprocket.one.testing.tenure.dev"
    head = {"apiVersion": "one.testing.tenure.dev/v1", "kind": "Sprocket"}
    owner = kube.apply({**head, "metadata": {"name": "owner"}})
    assert kube.patch(kind, "owner", {"status": {"teeth": 9}}, status=True)["status"] == {"teeth": 9}
    reference = {**head, "name": "owner", "uid": owner["metadata"]["uid"]}
    kube.apply({**head, "metadata": {"name": "child", "ownerReferences": [reference]}})
    kube.delete(kind, "owner")
    eventually(lambda: kube.get(kind, "child") is None)


def test_unknown_and_ambiguous_kinds_are_explained(kube):
    kube.install_crds(crd("one.testing.tenure.dev"), crd("two.testing.tenure.dev"))
    with pytest.raises(TenureError, match=r"write Sprocket\.one\..* or Sprocket\.two\."):
        kube.list("Sprocket")
    with pytest.raises(TenureError, match="no kind Gizmo"):
        kube.list("Gizmo")
    assert kube.list("Event") == []
