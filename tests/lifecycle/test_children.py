"""Children: server-side apply, other namespaces, and taking over from an earlier operator."""

import pytest

from tenure import ConfigMap, Meta, Namespace, Owned, Wait, controller, from_json
from tenure.kinds.apps import Deployment
from tenure.kinds.core import Service
from tenure.kinds.rbac import ClusterRole
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import annotate, finalizers
from tests.support.widgets import Widget

KOPF = "kopf.zalando.org/KopfFinalizerMarker"
STRATEGIC = "application/strategic-merge-patch+json"


def deployment(full):
    container = {
        "name": "app",
        "image": "app:1",
        "resources": {"requests": {"cpu": "0.5"}},
        "env": [{"name": "EMPTY", "value": ""}, *[{"name": "DEBUG", "value": "1"}] * full],
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp", "readOnly": False}],
    }
    pod = {"containers": [container], "volumes": [{"name": "tmp", "emptyDir": {}}]}
    pod |= {"serviceAccountName": "admin", "nodeSelector": {"disk": "ssd"}} if full else {}
    labels = {"app": "w"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"metadata": {"name": "app", "labels": {"tier": "gold"} if full else {}}, "spec": spec}


@controller(Widget, owns=[Deployment, Service])
async def app(widget, ctx):
    full = widget.spec.size % 2
    await ctx.owns(from_json(deployment(full), Deployment))
    spec = {"ports": [{"port": 80}], **({"type": "NodePort"} if full else {})}
    await ctx.owns(from_json({"metadata": {"name": "app"}, "spec": spec}, Service))


def settled(shop, size):
    shop.change(size=size)
    eventually(
        lambda: (w := shop.says("Ready"))["status"]["observedGeneration"] == w["metadata"]["generation"]
    )
    return shop.kube.get(Deployment, "app")


def inject(kube):
    sidecar = {"spec": {"template": {"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}}}}
    path = Deployment.__kind__.path(kube.namespace, "app")
    kube.request("PATCH", path + "?fieldManager=mesh", sidecar, content_type=STRATEGIC)
    kube.request("PATCH", path + "/scale", {"spec": {"replicas": 7}}, content_type=STRATEGIC)


def assert_ours_went_and_theirs_stayed(stored):
    pod = stored["spec"]["template"]["spec"]
    assert not {"serviceAccountName", "serviceAccount", "nodeSelector"} & pod.keys()
    containers = {each["name"]: each for each in pod["containers"]}
    assert (containers.keys(), containers["app"]["env"]) == ({"app", "mesh"}, [{"name": "EMPTY"}])
    assert (stored["spec"]["replicas"], stored["metadata"].get("labels")) == (7, None)
    assert [owner["name"] for owner in stored["metadata"]["ownerReferences"]] == ["w"]


def test_fields_that_we_drop_go_and_those_of_others_stay(shop, run_controllers):
    run_controllers(app)
    shop.create()
    shop.says("Ready")
    inject(shop.kube)
    address = shop.kube.get(Service, "app")["spec"]["clusterIP"]
    assert_ours_went_and_theirs_stayed(settled(shop, 2))
    service = shop.kube.get(Service, "app")["spec"]
    assert (service["type"], service["clusterIP"]) == ("ClusterIP", address)
    assert settled(shop, 3)["spec"]["template"]["spec"]["serviceAccountName"] == "admin"
    assert_ours_went_and_theirs_stayed(settled(shop, 4))


@pytest.mark.parametrize("maker", ["tenure", "kopf"])
def test_child_of_an_earlier_release_or_operator_loses_what_we_drop(shop, run_controllers, maker):
    owner = shop.create(size=2 if maker == "tenure" else 1)
    reference = {"apiVersion": owner["apiVersion"], "kind": "Widget", "name": "w", "controller": True}
    body = deployment(full=1)
    body["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
    shop.kube.request("POST", Deployment.__kind__.path(shop.kube.namespace) + f"?fieldManager={maker}", body)
    inject(shop.kube)
    run_controllers(app)
    shop.says("Ready")
    assert_ours_went_and_theirs_stayed(settled(shop, 2))


def test_settled_child_is_not_written_and_a_changed_one_is_repaired(shop, proxy):
    shop.create()
    with Running([app], proxy.kubeconfig, Settings(namespace=shop.kube.namespace)):
        shop.says("Ready")
        inject(shop.kube)
        settled(shop, 3)
        version = settled(shop, 5)["metadata"]["resourceVersion"]
    with Running([app], proxy.kubeconfig, Settings(namespace=shop.kube.namespace)):
        settled(shop, 7)
        sent = len(proxy.writes("deployments|services"))
        assert settled(shop, 9)["metadata"]["resourceVersion"] == version
        assert len(proxy.writes("deployments|services")) == sent > 0
        shop.kube.patch(Deployment, "app", {"spec": {"template": {"spec": {"nodeSelector": None}}}})
        eventually(lambda: "nodeSelector" in shop.kube.get(Deployment, "app")["spec"]["template"]["spec"])


def test_applying_leaves_what_the_childs_own_controller_wrote(shop, run_controllers):
    @controller(ConfigMap, name="inner", hold=True, serves=lambda c: c.name == "child")
    async def inner(config, ctx):
        ctx.amend(annotations={"example.com/generated": "x"})

    @controller(Widget, owns=[ConfigMap])
    async def outer(widget, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="child"), data={str(widget.spec.size): ""}))

    with run_controllers(outer, inner):
        shop.create()
        eventually(lambda: finalizers(shop.kube.get(ConfigMap, "child") or {"metadata": {}}))
    run_controllers(outer)
    settled(shop, 2)
    child = shop.kube.get(ConfigMap, "child")
    assert (child["data"], finalizers(child)) == ({"2": ""}, ["tenure.dev/inner"])
    assert child["metadata"]["annotations"]["example.com/generated"] == "x"


@pytest.fixture
def elsewhere(kube):
    return kube.create(Namespace(metadata=Meta(name=f"{kube.namespace}-b")))["metadata"]["name"]


def spreading(elsewhere, **options):
    @controller(Widget, owns=[Owned(ConfigMap, anywhere=True), ClusterRole], **options)
    async def spread(widget, ctx):
        await ctx.owns(ClusterRole(metadata=Meta(name=elsewhere)))
        for name in widget.spec.steps:
            await ctx.owns(ConfigMap(metadata=Meta(name=name, namespace=elsewhere)))

    return spread


def names(kube, namespace):
    return {each["metadata"]["name"] for each in kube.list(ConfigMap, namespace=namespace)} - {
        "kube-root-ca.crt"
    }


def test_remote_children_are_pruned_and_torn_down_also_after_a_restart(shop, run_controllers, elsewhere):
    shop.kube.create(ConfigMap(metadata=Meta(name="theirs")), namespace=elsewhere)
    with run_controllers(spreading(elsewhere)):
        shop.create(steps=("a", "b"))
        shop.says("Ready")
        assert "ownerReferences" not in shop.kube.get(ConfigMap, "a", namespace=elsewhere)["metadata"]
        shop.change(steps=["a"])
        eventually(lambda: names(shop.kube, elsewhere) == {"a", "theirs"})
        shop.change(steps=["a", "theirs"])
        shop.says("NotOurs")
    shop.kube.delete(Widget, "w")
    run_controllers(spreading(elsewhere))
    shop.delete()
    assert (names(shop.kube, elsewhere), shop.kube.get(ClusterRole, elsewhere)) == ({"theirs"}, None)


def test_retained_object_leaves_its_remote_children(shop, run_controllers, elsewhere):
    run_controllers(spreading(elsewhere))
    shop.create()
    shop.says("Ready")
    annotate(shop.kube, Widget, "w", {"tenure.dev/deletion-policy": "retain"})
    shop.delete()
    assert names(shop.kube, elsewhere) == {"main"}


@pytest.mark.parametrize("adopts", [True, False])
def test_kopfs_finalizer_outlasts_a_failing_reconcile(shop, run_controllers, elsewhere, adopts):
    adopt = (lambda copy: copy.metadata.annotations.get("copy-of")) if adopts else None

    @controller(Widget, finalizer=KOPF, owns=[Owned(ConfigMap, anywhere=True, adopt=adopt)])
    async def failing(widget, ctx):
        raise Wait("Broken", "not today")

    shop.create(metadata={"finalizers": (KOPF,)})
    old = Meta(name="old", annotations={"copy-of": f"{shop.kube.namespace}/w"})
    shop.kube.create(ConfigMap(metadata=old), namespace=elsewhere)
    run_controllers(failing)
    assert finalizers(shop.says("Broken")) == [KOPF]
    shop.delete()
    assert names(shop.kube, elsewhere) == (set() if adopts else {"old"})


@pytest.mark.parametrize("finalizer", [None, "example.com/ours"])
def test_object_that_serves_no_longer_matches_is_still_torn_down(shop, run_controllers, elsewhere, finalizer):
    target = spreading(elsewhere, serves=lambda widget: widget.spec.size == 1, finalizer=finalizer)
    shop.create("foreign", size=2, metadata={"finalizers": ("example.com/ours",)})
    with run_controllers(target):
        shop.create()
        shop.says("Ready")
        settled(shop, 2)
    shop.kube.delete(Widget, "foreign")
    run_controllers(target)
    shop.delete()
    assert names(shop.kube, elsewhere) == set()
    assert finalizers(shop.get("foreign")) == ["example.com/ours"]
