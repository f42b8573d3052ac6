"""`tenure manifests --namespaced`, under the API server's RBAC."""

import pytest

from tenure import ConfigMap, Meta, Namespace
from tenure.local import ControlPlane
from tenure.testing.kube import Kube
from tests.support.command import tenure
from tests.support.installed import Installed, manifests
from tests.support.shop import Shop
from tests.support.store import Store
from tests.support.widgets import Widget

WIDGETS = "tests.support.widgets"


def test_roles_alone_take_an_object_through_its_life(tmp_path):
    with ControlPlane(controller_manager=False) as plane, Store().serving() as store:
        admin = Kube(plane)
        admin.install_crds(Widget)
        admin.create(*(Namespace(metadata=Meta(name=name)) for name in ("system", "tenure-tombstones")))
        with Installed(plane, tmp_path, WIDGETS, "--namespaced") as installed:
            assert not admin.list("ClusterRoleBinding", selector="app.kubernetes.io/name=tenure")
            installed.start()
            Shop(admin, store).create("elsewhere")
            shop = Shop(installed.kube, store)
            shop.log_in()
            shop.ready("deleted", steps=("main", "child:note"))
            kept = shop.ready("kept", policy="retain")
            shop.delete("deleted")
            shop.delete("kept")

        assert list(store.things) == [kept] and not shop.kube.get(ConfigMap, "note")
        assert len(admin.list(ConfigMap, namespace="tenure-tombstones")) == 1
        assert "finalizers" not in admin.get(Widget, "elsewhere")["metadata"]
        assert installed.denials() == []


def test_without_drivers_everything_is_in_the_one_namespace():
    objects = manifests("tests.support.workshop", "--namespaced", "--namespace=team", "--image=a")
    assert {obj["metadata"].get("namespace") for obj in objects} == {"team"}


def test_the_chart_has_every_role(tmp_path):
    tenure("manifests", WIDGETS, "--namespaced", "--image=a", "--format=helm", "--output-dir", str(tmp_path))
    assert len(list(tmp_path.glob("templates/role*.yaml"))) == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ipam"], "cluster-scoped GlobalInClusterIPPool"),
        ([WIDGETS, "--webhooks=self-managed"], "webhooks need"),
    ],
)
def test_what_a_role_cannot_give_is_refused(arguments, cause):
    done = tenure("manifests", *arguments, "--namespaced", "--image=a")
    assert done.returncode and cause in done.stderr and not done.stdout
