"""Retention across owners, children and dependencies: what must stay, and what must be free to go again."""

import json

import pytest

from tenure import Meta, Namespace, Owned, Paused, Secret, controller
from tenure.controllers.openstack.machines.children import server_of
from tenure.controllers.openstack.models.machine import OpenStackServer
from tenure.kube.model.base import from_json
from tenure.testing import eventually
from tests.support.clinic import OwnCluster
from tests.support.objects import annotate, condition, remove_by_force, wait_until_gone
from tests.support.volumes import (
    PASSWORDS,
    POLICY,
    another_kind,
    delete_crd,
    operator,
    password,
    volume,
    with_password,
)
from tests.support.widgets import Widget, WidgetSpec, widget_controller

RETAINED_FOR = "tenure.dev/retained-for"
RETAIN = {"annotations": {POLICY: "retain"}}


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets: run_controllers(*targets, time_scale=0.01)


@pytest.fixture
def disks(shop):
    return another_kind(shop)


@pytest.fixture
def parts(shop):
    return another_kind(shop, "Part")


def user_of(used, users, function=volume):
    async def describe(obj, ctx):
        await ctx.uses(used.kind, "w")
        return await function(obj, ctx)

    return operator(describe, users.kind, uses=[used.kind])


def owner_of(parts, disks):
    """A disk uses the widget, and has a password and a part. Only the part has a volume."""

    @controller(disks.kind, uses=[Widget], owns=[PASSWORDS, parts.kind])
    async def parent(disk, ctx):
        await ctx.uses(Widget, "w")
        await ctx.owns(password())
        await ctx.owns(parts.kind(metadata=Meta(name="w"), spec=WidgetSpec(policy=disk.spec.policy)))

    return parent, operator(kind=parts.kind, policy=lambda part: part.spec.policy)


def annotations(shop):
    return shop.get()["metadata"].get("annotations", {})


@pytest.mark.parametrize("needed", ["password", "dependency"])
def test_volume_that_a_child_retains_keeps_what_its_owner_provided(shop, disks, parts, start, needed):
    start(operator(), *owner_of(parts, disks))
    host = shop.ready()
    disks.create(policy="retain")
    kept = parts.says("Ready")["status"]["id"]
    disks.delete(), shop.delete()
    assert kept in shop.store.things
    assert shop.kube.get(Secret, "password") if needed == "password" else host in shop.store.things


@pytest.mark.parametrize("annotations", [{}, {POLICY: "delete"}])
def test_password_of_a_retained_volume_outlasts_a_teardown_that_has_to_wait(shop, start, annotations):
    async def both(widget, ctx):
        await ctx.owns(password())
        await volume(widget, ctx, "scratch")
        return await volume(widget, ctx, policy="retain")

    start(operator(both))
    id = shop.ready(metadata={"annotations": annotations})
    shop.store.slow = True
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.tombstones() and condition(shop.get())["status"] == "False")
    shop.store.settle()
    wait_until_gone(shop.kube, Widget)
    assert list(shop.store.things) == [id]
    assert shop.kube.get(Secret, "password")


def test_child_left_by_a_deleted_crd_keeps_what_its_owner_used(shop, disks, parts, start):
    start(operator(), *owner_of(parts, disks))
    host = shop.ready()
    disks.create()
    kept = parts.says("Ready")["status"]["id"]
    delete_crd(disks)
    shop.delete()
    assert sorted(shop.store.things) == [host, kept]


def test_found_child_that_outlives_its_owner_keeps_what_the_owner_used(shop, disks, parts, start):
    @controller(disks.kind, uses=[Widget], owns=[Owned(parts.kind, adopt=lambda part: part.name)])
    async def parent(disk, ctx):
        await ctx.uses(Widget, "w")
        await ctx.owns(parts.kind(metadata=Meta(name="w")))

    start(operator(), parent, operator(kind=parts.kind))
    ids = [shop.ready(), parts.ready()]
    disks.create()
    disks.says("Ready")
    disks.delete(), shop.delete()
    assert sorted(shop.store.things) == ids


@pytest.mark.parametrize("how", ["retain", "CRD"])
def test_dependency_that_comes_back_with_its_crd_is_still_retained_for_its_user(disks, parts, start, how):
    start(host := operator(kind=disks.kind), user_of(disks, parts))
    ids = [disks.ready(), parts.ready(metadata=RETAIN if how == "retain" else None)]
    parts.delete() if how == "retain" else delete_crd(parts)
    assert RETAINED_FOR in annotations(disks)
    delete_crd(disks)
    disks.kube.install_crds(host)
    assert disks.ready() == ids[0]
    disks.delete()
    assert sorted(disks.store.things) == ids


def test_user_with_a_password_that_takes_its_volume_back_frees_its_dependency(shop, disks, start):
    start(operator(), user_of(shop, disks, with_password))
    shop.ready()
    id, backup = disks.ready(metadata=RETAIN), disks.export()
    disks.delete()
    disks.kube.create(backup)
    assert disks.says("Ready")["status"]["id"] == id
    annotate(disks.kube, disks.kind, "w", {POLICY: "delete"})
    disks.delete()
    listed = annotations(shop).get(RETAINED_FOR)
    shop.delete()
    assert shop.store.things == {}, listed


def test_eleven_users_that_come_back_with_their_crd_free_their_dependency(shop, disks, start):
    start(operator(), users := user_of(shop, disks))
    shop.ready()
    ids = [disks.ready(f"d{n}") for n in range(11)]
    delete_crd(disks)
    disks.kube.install_crds(users)
    assert [disks.ready(f"d{n}") for n in range(11)] == ids
    disks.delete_all()
    wait_until_gone(disks.kube, disks.kind)
    listed = annotations(shop).get(RETAINED_FOR)
    shop.delete()
    assert shop.store.things == {}, listed


def test_owner_with_the_delete_annotation_deletes_the_volume_of_a_child_that_it_took_back(shop, disks, start):
    @controller(disks.kind, owns=[Widget])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    start(parent, operator())
    disks.create(metadata=RETAIN)
    shop.says("Ready"), disks.says("Ready")
    disks.delete()
    disks.create(metadata={"annotations": {POLICY: "delete"}})
    disks.says("Ready")
    disks.delete()
    assert shop.get() is None
    assert shop.store.things == {}


@pytest.mark.parametrize("how", ["policy of the slot", "adopted"])
def test_owner_with_a_retained_volume_keeps_its_childs_when_the_namespace_goes(shop, disks, start, how):
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))
        return await volume(disk, ctx, policy="retain" if how == "policy of the slot" else None)

    start(operator(parent, disks.kind, owns=[Widget]), operator())
    disks.ready(adopt=shop.store.add() if how == "adopted" else None)
    shop.says("Ready")
    shop.kube.delete(Namespace, shop.kube.namespace)
    # The namespace's controller takes the kinds in any order.
    shop.delete()
    assert shop.store.deleted == []


def test_same_manifest_after_an_orphan_cascade_takes_its_volume_and_its_password_back(shop, start):
    start(operator(with_password))
    id = shop.ready()
    shop.kube.delete(Widget, "w", propagation="Orphan")
    wait_until_gone(shop.kube, Widget)
    shop.create()
    ready = eventually(lambda: condition(shop.get()))
    assert ready["reason"] != "NotOurs", ready["message"]
    assert shop.says("Ready")["status"]["id"] == id


def test_openstack_server_that_upstream_made_goes_with_its_owner(disks, start):
    """Upstream's reference from a server to its machine does not have the `controller` flag."""

    @controller(disks.kind, owns=[server_of(disks.kind, lambda disk: disk.name)])
    async def machine(disk, ctx):
        await ctx.owns(from_json(server, OpenStackServer))

    kube = disks.kube
    kube.install_crds(machine, operator(kind=OpenStackServer))
    owner = disks.create()
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        "name": "w",
        "uid": owner["metadata"]["uid"],
    }
    server = {
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1",
        "kind": "OpenStackServer",
        "metadata": {"name": "w"},
        "spec": {
            "identityRef": {"name": "cloud", "cloudName": "openstack"},
            "flavor": "small",
            "image": {"filter": {"name": "linux"}},
            "sshKeyName": "",
            "ports": [],
        },
    }
    kube.create(server | {"metadata": {"name": "w", "ownerReferences": [reference]}})
    start(machine)
    disks.says("Ready")
    disks.delete()
    left = kube.get(OpenStackServer, "w")
    assert left is None, left["metadata"].get("annotations")


class TestSweep(OwnCluster):
    @pytest.mark.parametrize("how", ["retain and a forced finalizer", "retained-for and abandon"])
    def test_resource_that_was_to_be_kept_is_not_swept_as_abandoned(self, shop, clinic, run_controllers, how):
        async def pause(widget, ctx):
            if "paused" in widget.metadata.annotations:
                raise Paused("for maintenance")

        run_controllers(widget_controller(pause=pause), time_scale=0.01, installation=clinic.namespace)
        forced = how.startswith("retain ")
        id = shop.ready(metadata=RETAIN if forced else {"annotations": {RETAINED_FOR: "Part team/w"}})
        annotate(shop.kube, Widget, "w", {"paused": "true"})
        if forced:
            remove_by_force(shop.kube, Widget, "w")
        else:
            shop.kube.delete(Widget, "w")
            assert clinic.json("abandon", "widget/w", "-n", clinic.namespace, "--yes")["removed"]
        eventually(shop.tombstones, timeout=10)
        site = json.dumps({"region": "north", "login": {"name": "login"}})
        where = "--installation", clinic.namespace, "--site", f"{clinic.namespace}={site}"
        report = clinic.sweep("tests.support.widgets", *where, "--delete", "--yes", "--include-abandoned")
        assert id in shop.store.things, report["resources"]
