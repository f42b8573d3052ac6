import secrets

import pytest

from tenure.kube.client.apply import apply, install_crds
from tenure.kube.client.discovery import NotServed, discover
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.builtin import ConfigMap
from tenure.kube.model.resource import Resource, kind_of, resource
from tenure.kube.schema.crd import crd_for
from tenure.testing import eventually_async
from tests.support.gadgets import Gadget, NarrowSpec, gadget


@pytest.fixture
def group():
    return f"g{secrets.token_hex(4)}.test.tenure.dev"


def widget_crd(group, **options):
    @resource(f"{group}/v1", **options)
    class Widget(Resource):
        spec: NarrowSpec

    return crd_for(kind_of(Widget))


def widget(group):
    return {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"size": 1}}


def config_map(**metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", **metadata}}


async def test_apply_creates_then_updates_and_drops_what_it_no_longer_sends(gadgets, proxied, proxy):
    first = await apply(proxied, gadget(tags=["x"]))
    second = await apply(proxied, gadget(size=2))

    assert second["metadata"]["uid"] == first["metadata"]["uid"]
    assert second["spec"] == {"size": 2, "mode": "on", "spare": False}
    assert [request.path for request in proxy.seen("GET")] == ["/apis/test.tenure.dev/v1"]


async def test_the_namespace_is_the_manifests_then_the_arguments_then_the_contexts(proxied, kube, namespace):
    other = kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "o-"}})
    other = other["metadata"]["name"]
    stored = [
        await apply(proxied, config_map(namespace=namespace), namespace=other),
        await apply(proxied, config_map(), namespace=other),
        await apply(proxied, config_map()),
    ]
    assert [obj["metadata"]["namespace"] for obj in stored] == [namespace, other, namespace]


async def test_a_cluster_scoped_object_ignores_namespaces(client, namespace):
    metadata = {"name": namespace, "namespace": "elsewhere"}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata}
    assert "namespace" not in (await apply(client, role, namespace="default"))["metadata"]


async def test_an_exported_object_can_be_applied_after_the_original_is_gone(gadgets, client, kube):
    exported = kube.apply(gadget(size=9))
    kube.delete(Gadget, "a")
    restored = await apply(client, exported)
    assert restored["spec"] == exported["spec"]
    assert restored["metadata"]["uid"] != exported["metadata"]["uid"]


async def test_a_field_left_blank_is_no_error(gadgets, proxied):
    stored = await apply(proxied, gadget(metadata={"labels": None}, tags=None, serial=None, mode=None))
    assert stored["spec"] == {"size": 1, "mode": "on", "spare": False}


async def test_an_unknown_field_is_refused_by_name(gadgets, proxied, kube):
    with pytest.raises(ApiError, match=r"spec\.colour"):
        await apply(proxied, gadget(colour="red"))
    with pytest.raises(ApiError, match="datas"):
        await apply(proxied, config_map() | {"datas": {}})
    assert kube.get(Gadget, "a") is None
    assert kube.get(ConfigMap, "a") is None


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"kind": "ConfigMap"}, "has no apiVersion"),
        (config_map() | {"metadata": "a"}, "has no metadata.name"),
        (config_map(name=7), "metadata.name must be a string"),
        (config_map(namespace=False), "metadata.namespace must be a string"),
        (config_map(name="../secrets/a"), "cannot be the name"),
        (config_map() | {"apiVersion": "v1/../../x?y"}, "is not an apiVersion"),
        (config_map() | {"kind": "Configmap"}, "no kind Configmap in v1"),
        (config_map() | {"apiVersion": "absent.example.com/v1"}, "install its CRD"),
    ],
)
async def test_a_manifest_that_names_nothing_is_refused_before_any_write(proxied, proxy, manifest, message):
    with pytest.raises(TenureError, match=message):
        await apply(proxied, manifest)
    assert proxy.writes() == []


async def test_a_kind_is_usable_as_soon_as_it_is_installed_and_not_after_removal(proxied, kube, group):
    with pytest.raises(NotServed):
        await discover(proxied, f"{group}/v1", "Widget")
    await install_crds(proxied, [widget_crd(group, plural="widgetry", namespaced=False)])
    kind = await discover(proxied, f"{group}/v1", "Widget")
    assert (kind.plural, kind.namespaced) == ("widgetry", False)
    assert (await apply(proxied, widget(group)))["spec"] == {"size": 1}

    kube.delete("CustomResourceDefinition", f"widgetry.{group}")
    await eventually_async(lambda: group not in str(kube.request("GET", "/apis")))
    await install_crds(proxied, [widget_crd(group)])
    assert (await apply(proxied, widget(group)))["metadata"]["namespace"] == kube.namespace


@pytest.mark.parametrize("stand_in_first", [False, True])
async def test_a_stand_in_never_replaces_a_real_crd(client, kube, group, stand_in_first):
    stand_in = widget_crd(group, foreign=True)
    if stand_in_first:
        await install_crds(client, [stand_in])
    real = kube.apply(widget_crd(group))
    await install_crds(client, [stand_in])
    assert kube.get("CustomResourceDefinition", f"widgets.{group}")["spec"] == real["spec"]


async def test_a_stand_in_replaces_an_older_stand_in(client, kube, group):
    await install_crds(client, [widget_crd(group, foreign=True)])
    await install_crds(client, [widget_crd(group, foreign=True, short_names=["wd"])])
    assert kube.get("CustomResourceDefinition", f"widgets.{group}")["spec"]["names"]["shortNames"] == ["wd"]


async def test_a_crd_whose_names_are_taken_says_so(client, group):
    await install_crds(client, [widget_crd(group)])
    with pytest.raises(TenureError, match=r"clashes with another: .* is already in use"):
        await install_crds(client, [widget_crd(group, plural="others")])
