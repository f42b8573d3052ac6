"""`tenure undelete`."""

import contextlib
import itertools
import json

import pytest

from tenure import ConfigMap, Meta, Secret, controller
from tenure.cleanup.undelete import saved
from tenure.cleanup.undelete.steps import Undeleting
from tenure.doctor.sources.kinds import read_catalog
from tenure.testing import eventually
from tests.support.command import tenure
from tests.support.objects import annotate, set_finalizers, wait_until_gone
from tests.support.shop import Shop
from tests.support.volumes import PASSWORDS, POLICY, another_kind, operator, password, volume, volumes
from tests.support.widgets import Widget, WidgetStatus, widgets

PROTECT = {"annotations": {POLICY: "protect"}}


@pytest.fixture
def shop(kube, store):
    kube.install_crds(widgets)
    shop = Shop(kube, store)
    shop.log_in()
    return shop


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets: run_controllers(*targets, time_scale=0.01)


@pytest.fixture
def undelete(shop, control_plane):
    def run(what="widgets.widgets.tenure.dev/w", *flags, kubeconfig=control_plane.kubeconfig, **options):
        flags = flags or ["--yes"]
        return tenure(
            "undelete", what, "-n", shop.kube.namespace, "--kubeconfig", kubeconfig, *flags, **options
        )

    return run


def deleted_by_mistake(shop, **options):
    id = shop.ready(metadata=PROTECT, size=5)
    shop.kube.delete(Widget, "w", **options)
    shop.says("DeletionProtected")
    return id


def assert_is_back_with_its_rights(shop, id, secret):
    widget = shop.says("Ready")
    assert (widget["status"]["id"], widget["spec"]["size"]) == (id, 5)
    assert "deletionTimestamp" not in widget["metadata"]
    child = shop.kube.get(Secret, "password")
    assert child["data"] == secret and "deletionTimestamp" not in child["metadata"]
    assert [owner["uid"] for owner in child["metadata"]["ownerReferences"]] == [widget["metadata"]["uid"]]
    annotate(shop.kube, Widget, "w", {POLICY: None})
    shop.delete()
    assert not shop.store.things
    assert [each["metadata"]["name"] for each in shop.kube.list(Secret)] == ["login"]


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
def test_object_comes_back_while_no_controller_runs_and_the_provider_is_not_asked(
    shop, start, undelete, propagation
):
    with start(volumes):
        id = deleted_by_mistake(shop, propagation=propagation)
        secret = shop.kube.get(Secret, "password")["data"]
        if propagation == "Foreground":
            eventually(lambda: "deletionTimestamp" in shop.kube.get(Secret, "password")["metadata"])
    shop.log_in(token="revoked")
    result = undelete()
    assert result.returncode == 0 and f"main: Volumes {id}" in result.stdout, result.stderr
    shop.log_in()
    start(volumes)
    assert_is_back_with_its_rights(shop, id, secret)


class Killed(Exception):
    pass


async def test_undelete_that_is_killed_after_any_write_is_finished_by_the_next(
    shop, start, client, monkeypatch
):
    start(volumes)
    catalog, send = await read_catalog(client), client.send
    kind = catalog.kinds["widgets.tenure.dev", "Widget"]
    ref, left = kind.ref(shop.kube.namespace, "w"), [0]

    async def send_and_die(method, *arguments, **options):
        reply = await send(method, *arguments, **options)
        left[0] -= method != "GET"
        if method != "GET" and left[0] == 0:
            raise Killed
        return reply

    monkeypatch.setattr(client, "send", send_and_die)
    for writes in itertools.count(1):
        id = deleted_by_mistake(shop, propagation="Foreground")
        secret = eventually(
            lambda: (
                (s := shop.kube.get(Secret, "password"))["metadata"].get("deletionTimestamp") and s["data"]
            )
        )
        left[0] = writes
        with contextlib.suppress(Killed):
            await Undeleting(client, catalog).carry_out(kind, ref)
        survived = left[0] > 0
        left[0] = -1
        if await saved.load(client, ref) or "deletionTimestamp" in shop.get()["metadata"]:
            await Undeleting(client, catalog).carry_out(kind, ref)
        assert_is_back_with_its_rights(shop, id, secret)
        if survived:
            break
    assert writes > 10 and shop.store.created == shop.store.deleted


def test_object_that_gitops_creates_first_gets_the_resources(shop, start, undelete, proxy):
    start(volumes)
    id = deleted_by_mistake(shop)
    secret = shop.kube.get(Secret, "password")["data"]
    proxy.answer("POST", r"/widgets\?fieldManager=tenure$", 500)
    first = undelete(kubeconfig=proxy.kubeconfig)
    assert first.returncode == 1 and "run the command again" in first.stderr and shop.get() is None
    assert shop.ready(size=5) == id
    assert "was interrupted" in undelete().stdout
    assert_is_back_with_its_rights(shop, id, secret)


def test_it_says_what_has_gone_and_the_new_object_does_not_start_empty(shop, start, undelete):
    async def describe(widget, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="notes")))
        return await volume(widget, ctx)

    start(operator(describe, owns=[ConfigMap]))
    id = shop.ready()
    set_finalizers(shop.kube, ConfigMap, "notes", ["example.com/slow"])
    shop.kube.delete(Widget, "w")
    shop.says("ChildDeleting")
    report = json.loads(undelete("widgets.widgets.tenure.dev/w", "--yes", "-o", "json").stdout)
    assert (
        report["removed"] == [f"main: {id}, which was deleted"]
        and "example.com/slow" in report["warnings"][0]
    )
    set_finalizers(shop.kube, ConfigMap, "notes", None)
    shop.says("HadResource", id)
    shop.answer("HadResource")
    assert shop.says("Ready")["status"]["id"] != id


def test_child_with_a_volume_of_its_own_and_a_dependency_come_back_too(shop, start, undelete):
    parts, disks = another_kind(shop, "Part"), another_kind(shop)

    @controller(disks.kind, uses=[Widget], owns=[PASSWORDS, parts.kind])
    async def parent(disk, ctx):
        await ctx.uses(Widget, "w")
        await ctx.owns(password())
        await ctx.owns(parts.kind(metadata=Meta(name="w")))
        return WidgetStatus(id="-")

    start(operator(), parent, operator(kind=parts.kind))
    host, _ = shop.ready(), disks.ready()
    kept = parts.says("Ready")["status"]["id"]
    shop.store.locked = True
    shop.kube.delete(Widget, "w"), shop.kube.delete(disks.kind, "w")
    parts.says("Failed", "deletion protection is on")
    disk = f"{disks.kind.__kind__.crd_name}/w"
    assert "first run `tenure undelete widgets.widgets.tenure.dev/w" in undelete(disk).stderr
    assert "its owner is being deleted too" in undelete(f"{parts.kind.__kind__.crd_name}/w").stderr
    assert undelete().returncode == undelete(disk).returncode == 0
    shop.store.locked = False
    disks.says("HadResource", "password")
    disks.answer("HadResource")
    assert [each.says("Ready")["status"]["id"] for each in (shop, parts, disks)] == [host, kept, "-"]
    disks.delete(), shop.delete()
    assert not shop.store.things


@pytest.mark.parametrize("obstacle", ["living", "namespace", "finalizer", "no answer"])
def test_refusal_names_the_cause_and_changes_nothing(shop, start, undelete, obstacle):
    start(volumes)
    shop.ready(metadata={**PROTECT, "finalizers": ("example.com/theirs",) * (obstacle == "finalizer")})
    if obstacle == "namespace":
        shop.kube.delete("Namespace", shop.kube.namespace)
    if obstacle != "living":
        shop.kube.delete(Widget, "w")
        shop.says("DeletionProtected")
    before = shop.get()
    result = undelete("widgets.widgets.tenure.dev/w", "-o", "text", input="")
    said = {
        "living": "is not being deleted",
        "namespace": "nothing can be created in it",
        "finalizer": "example.com/theirs belongs to another controller",
        "no answer": "Nothing was changed",
    }
    assert result.returncode == 1 and said[obstacle] in result.stdout + result.stderr
    assert shop.get() == before and not shop.tombstones()
    annotate(shop.kube, Widget, "w", {POLICY: "retain"})
    if obstacle == "namespace":
        wait_until_gone(shop.kube, Widget)
