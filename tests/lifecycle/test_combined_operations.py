"""Ordinary operations whose combinations must neither destroy data nor start on an empty resource."""

import itertools

import pytest

from tenure import ConfigMap, Meta, Namespace, Owned, Paused, Secret, controller
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.command import tenure
from tests.support.objects import annotate, condition, finalizers, set_finalizers, wait_until_gone
from tests.support.volumes import (
    POLICY,
    another_kind,
    around,
    delete_crd,
    operator,
    password,
    volume,
    with_password,
)
from tests.support.widgets import Widget, WidgetSpec

RETAINED_FOR = "tenure.dev/retained-for"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets or [operator()], time_scale=0.01, **settings)


@pytest.fixture
def disks(shop):
    return another_kind(shop)


def user_of(used, users, **options):
    async def describe(obj, ctx):
        await ctx.uses(used.kind, "w")
        return await volume(obj, ctx, **options)

    return operator(describe, users.kind, uses=[used.kind])


def goes_or_says(shop, reason):
    eventually(lambda: (obj := shop.get()) is None or condition(obj).get("reason") == reason)


def becomes_ready(shop, name="w"):
    def check():
        ready = condition(obj := shop.get(name))
        assert ready.get("reason") == "Ready", ready
        return obj

    return eventually(check)


@pytest.mark.parametrize("how", ["policy of the controller", "policy of the slot", "adopted"])
def test_retained_volume_keeps_its_generated_password(shop, start, how):
    async def describe(widget, ctx):
        await ctx.owns(password())
        return await volume(widget, ctx, policy="retain" if how == "policy of the slot" else None)

    start(operator(describe, policy=(lambda widget: "retain") if how == "policy of the controller" else None))
    id = shop.ready(adopt=shop.store.add() if how == "adopted" else None)
    shop.delete()
    assert list(shop.store.things) == [id]
    assert shop.kube.get(Secret, "password")


def test_owner_whose_policy_is_retain_keeps_the_volume_of_its_child(shop, disks, start):
    @controller(disks.kind, owns=[Widget], policy=lambda disk: disk.spec.policy)
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    start(parent, operator())
    disks.create(policy="retain")
    id = shop.says("Ready")["status"]["id"]
    disks.delete()
    assert list(shop.store.things) == [id]


def test_object_with_retain_takes_its_volume_back_after_its_crd_was_deleted(disks, start):
    start(target := operator(kind=disks.kind))
    id = disks.ready(metadata={"annotations": {POLICY: "retain"}})
    delete_crd(disks)
    disks.kube.install_crds(target)
    assert disks.ready(metadata={"annotations": {POLICY: "retain"}}) == id


def test_dependency_takes_its_volume_back_after_both_crds_were_deleted(disks, start):
    users = another_kind(disks, "Part")
    start(*(targets := [operator(kind=disks.kind), user_of(disks, users)]))
    ids = disks.ready(), users.ready()
    delete_crd(users)
    delete_crd(disks)
    disks.kube.install_crds(*targets)
    assert (disks.ready(), users.ready()) == ids


def test_plain_delete_deletes_a_dependency_whose_user_came_back_with_its_crd(shop, disks, start):
    start(operator(), target := user_of(shop, disks))
    shop.ready(), disks.ready()
    delete_crd(disks)
    disks.kube.install_crds(target)
    disks.ready()
    disks.delete()
    shop.delete()
    assert shop.store.things == {}


def test_retain_reaches_a_dependency_through_an_object_without_resources(shop, disks, start):
    @controller(disks.kind, uses=[Widget])
    async def middle(disk, ctx):
        await ctx.uses(Widget, "w")

    users = another_kind(shop, "Part")
    start(operator(), middle, user_of(disks, users, policy="retain"))
    disks.create()
    ids = [shop.ready(), users.ready()]
    disks.says("Ready")
    users.delete(), disks.delete(), shop.delete()
    assert sorted(shop.store.things) == sorted(ids)


def test_export_from_before_a_user_retained_does_not_undo_that(shop, disks, start):
    start(operator(), user_of(shop, disks, policy="retain"))
    id = shop.ready()
    disks.ready()
    old = shop.export()
    disks.delete()
    eventually(lambda: finalizers(shop.get()) == ["tenure.dev/widget"])
    assert RETAINED_FOR in shop.get()["metadata"]["annotations"]
    shop.replace(old)
    shop.change(size=2)
    eventually(lambda: condition(shop.get())["observedGeneration"] == 2)
    shop.delete()
    assert id in shop.store.things


def test_backup_of_a_retained_object_takes_its_password_back(shop, start):
    start(operator(with_password))
    id, backup = shop.ready(metadata={"annotations": {POLICY: "retain"}}), shop.export()
    data = shop.kube.get(Secret, "password")["data"]
    shop.delete()
    shop.kube.create(backup)
    assert becomes_ready(shop)["status"]["id"] == id
    assert shop.kube.get(Secret, "password")["data"] == data


def test_policy_that_a_label_states_counts_although_the_function_was_waiting(shop, start):
    async def describe(widget, ctx):
        await ctx.need(ConfigMap, "settings")
        return await volume(widget, ctx, policy=widget.metadata.labels.get("policy", "delete"))

    shop.kube.create(ConfigMap(metadata=Meta(name="settings")))
    start(operator(describe, reads=[ConfigMap]))
    shop.ready()
    shop.kube.delete(ConfigMap, "settings")
    shop.says("DependencyMissing")
    shop.kube.patch(Widget, "w", {"metadata": {"labels": {"policy": "retain"}}})
    shop.kube.delete(Widget, "w")
    goes_or_says(shop, "PolicyUnknown")
    assert shop.store.deleted == []


def test_policy_that_changes_while_the_slot_is_only_kept_counts(shop, start):
    async def describe(widget, ctx):
        if widget.spec.size == 0:
            return ctx.keep("main")
        return await volume(widget, ctx, policy=widget.spec.policy)

    start(operator(describe))
    shop.ready()
    shop.change(size=0, policy="retain")
    eventually(lambda: condition(shop.get())["observedGeneration"] == 2)
    shop.kube.delete(Widget, "w")
    goes_or_says(shop, "PolicyUnknown")
    assert shop.store.deleted == []


def test_orphan_cascade_of_a_paused_object_is_remembered_across_a_restart(shop, start):
    async def pause(widget, ctx):
        if "paused" in widget.metadata.annotations:
            raise Paused("for maintenance")

    with start(operator(pause=pause)):
        shop.ready()
        annotate(shop.kube, Widget, "w", {"paused": "true"})
        shop.kube.delete(Widget, "w", propagation="Orphan")
        shop.says("Paused")
        eventually(lambda: "orphan" not in finalizers(shop.get()))
    start(operator(pause=pause))
    annotate(shop.kube, Widget, "w", {"paused": None})
    wait_until_gone(shop.kube, Widget)
    assert shop.store.deleted == []


def test_rollback_past_the_second_of_two_renames_takes_the_volume_back(shop, start):
    def version(*names):
        async def describe(widget, ctx):
            for old, new in itertools.pairwise(names):
                ctx.rename(old, new)
            return await volume(widget, ctx, names[-1])

        return operator(describe)

    with start(version("a")):
        id = shop.ready()
    with start(version("a", "b", "c")):
        eventually(lambda: shop.ledger()["entries"][0]["slot"] == "c")
    shop.change(size=2)
    start(version("a", "b"))
    eventually(lambda: condition(shop.get())["observedGeneration"] == 2)
    assert (list(shop.store.things), shop.get()["status"]["id"]) == ([id], id)


def test_plain_delete_after_a_crd_came_back_is_no_orphan_cascade(disks, start):
    async def describe(disk, ctx):
        await ctx.owns(Secret(metadata=Meta(name=f"key-{disk.spec.size}")))
        return await volume(disk, ctx)

    start(target := operator(describe, disks.kind, owns=[Owned(Secret, immutable=True, prune=False)]))
    disks.ready()
    disks.change(size=2)
    eventually(lambda: disks.kube.get(Secret, "key-2"))
    delete_crd(disks)
    disks.kube.install_crds(target)
    disks.ready(size=2)
    disks.delete()
    assert disks.store.things == {}


@pytest.mark.parametrize(
    "key", ["tenure.dev/deletionPolicy", "tenure.dev/delete-policy", "services.k8s.aws/deletion-policy"]
)
def test_retain_under_a_nearly_right_key_destroys_nothing(shop, start, key):
    start()
    shop.ready()
    annotate(shop.kube, Widget, "w", {key: "retain"})
    shop.kube.delete(Widget, "w")
    goes_or_says(shop, "InvalidAnnotation")
    assert shop.store.deleted == []


def test_adopted_stateful_child_is_not_destroyed_with_its_owner(shop, start):
    shop.kube.create(password())
    start(
        operator(
            with_password,
            owns=[Owned(Secret, immutable=True, adopt=lambda s: "w" if s.name == "password" else None)],
        )
    )
    shop.ready()
    shop.delete()
    assert shop.kube.get(Secret, "password")


def test_deleting_the_crd_of_an_owners_owner_destroys_nothing(shop, disks, start):
    """Another project's kinds, whose objects the garbage collector removes."""

    def under(owner):
        meta = owner["metadata"]
        return {
            "ownerReferences": [
                {
                    "apiVersion": owner["apiVersion"],
                    "kind": owner["kind"],
                    "name": meta["name"],
                    "uid": meta["uid"],
                }
            ]
        }

    top = another_kind(shop, "Part")
    shop.kube.install_crds(operator(kind=top.kind), operator(kind=disks.kind))
    start(operator(looks_up=[disks.kind.__kind__.crd_name]))
    shop.ready()
    shop.kube.patch(Widget, "w", {"metadata": under(disks.create())})
    shop.kube.patch(disks.kind, "w", {"metadata": under(top.create()) | {"finalizers": ["example.com/slow"]}})
    shop.kube.patch(top.kind, "w", {"metadata": {"finalizers": ["example.com/slow"]}})
    shop.kube.request(
        "DELETE", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{top.kind.__kind__.crd_name}"
    )
    eventually(lambda: "deletionTimestamp" in top.get()["metadata"])
    shop.kube.delete(disks.kind, "w")
    shop.delete()
    for each in (disks, top):
        shop.kube.patch(each.kind, "w", {"metadata": {"finalizers": None}})
    assert shop.store.deleted == []


def test_retain_on_an_owner_keeps_its_childs_volume_when_the_namespace_goes(shop, disks, start):
    @controller(disks.kind, owns=[Widget])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    start(parent, operator())
    disks.create(metadata={"annotations": {POLICY: "retain"}})
    id = shop.says("Ready")["status"]["id"]
    disks.says("Ready")
    shop.kube.delete(Namespace, shop.kube.namespace)
    # The namespace's controller takes the kinds in any order.
    shop.delete()
    assert list(shop.store.things) == [id]


def test_adopt_that_names_another_volume_is_not_ignored(shop, start):
    start()
    wanted = shop.ready(metadata={"annotations": {POLICY: "retain"}})
    shop.delete()
    shop.ready()
    shop.change(adopt=wanted)
    eventually(lambda: condition(shop.get())["observedGeneration"] == 2)
    assert shop.get()["status"]["id"] == wanted or condition(shop.get())["status"] == "False"


def test_same_manifest_after_an_orphan_cascade_is_not_ready_on_an_empty_volume(shop, start):
    start()
    id = shop.ready()
    shop.kube.delete(Widget, "w", propagation="Orphan")
    wait_until_gone(shop.kube, Widget)
    shop.create()
    eventually(lambda: condition(shop.get()))
    assert list(shop.store.things) == [id]


def test_dependency_of_a_user_whose_finalizer_was_forced_is_retained(shop, disks, start):
    start(operator(), user_of(shop, disks))
    ids = [shop.ready(), disks.ready(metadata={"annotations": {POLICY: "retain"}})]
    annotate(disks.kube, disks.kind, "w", {POLICY: "Retain"})
    disks.kube.delete(disks.kind, "w")
    disks.says("InvalidAnnotation")
    set_finalizers(disks.kube, disks.kind, "w", None)
    eventually(lambda: ("forced", ids[1]) in shop.tombstones().values())
    shop.delete()
    assert sorted(shop.store.things) == ids


def test_deleting_the_crd_of_an_owner_in_another_namespace_destroys_nothing(shop, disks, start):
    other = shop.next_door()

    @controller(disks.kind, owns=[Owned(Widget, anywhere=True, stateful=False)])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w", namespace=other.kube.namespace)))

    start(parent, operator(**around(shop)), namespace="")
    disks.create()
    other.says("Ready")
    delete_crd(disks)
    assert shop.store.deleted == []


def test_owners_retain_reaches_what_it_uses_when_only_its_child_has_a_volume(shop, disks, start):
    parts = another_kind(shop, "Part")

    @controller(disks.kind, uses=[Widget], owns=[parts.kind])
    async def parent(disk, ctx):
        await ctx.uses(Widget, "w")
        await ctx.owns(parts.kind(metadata=Meta(name="w")))

    start(operator(), parent, operator(kind=parts.kind))
    id = shop.ready()
    disks.create(metadata={"annotations": {POLICY: "retain"}})
    parts.says("Ready")
    disks.delete(), shop.delete()
    assert id in shop.store.things


def test_deleted_child_whose_volume_was_retained_does_not_come_back_on_an_empty_one(shop, disks, start):
    @controller(disks.kind, owns=[Widget])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w"), spec=WidgetSpec(policy="retain")))

    start(parent, operator(policy=lambda widget: widget.spec.policy))
    disks.create()
    old = shop.says("Ready")
    shop.kube.delete(Widget, "w")
    eventually(
        lambda: (new := shop.get()) and new["metadata"]["uid"] != old["metadata"]["uid"] and condition(new)
    )
    assert list(shop.store.things) == [old["status"]["id"]]


def test_owner_that_stops_retaining_lets_its_childs_volume_go(shop, disks, start):
    @controller(disks.kind, owns=[Widget])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    start(parent, operator())
    disks.create(metadata={"annotations": {POLICY: "retain"}})
    eventually(lambda: RETAINED_FOR in shop.says("Ready")["metadata"]["annotations"])
    annotate(disks.kube, disks.kind, "w", {POLICY: None})
    eventually(lambda: RETAINED_FOR not in shop.get()["metadata"]["annotations"])
    disks.delete()
    assert shop.store.things == {}


def test_owner_that_stops_retaining_and_goes_while_no_replica_runs_keeps_its_childs_volume(
    shop, disks, start
):
    @controller(disks.kind, owns=[Widget])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    with start(parent, operator()):
        disks.create(metadata={"annotations": {POLICY: "retain"}})
        eventually(lambda: RETAINED_FOR in shop.says("Ready")["metadata"]["annotations"])
    annotate(disks.kube, disks.kind, "w", {POLICY: None})
    disks.kube.delete(disks.kind, "w")
    start(parent, operator())
    wait_until_gone(disks.kube, disks.kind)
    shop.warns("retained-for asks")
    assert shop.store.deleted == []


def test_dependency_of_an_abandoned_user_is_retained(shop, disks, start, control_plane):
    targets = operator(), user_of(shop, disks)
    with start(*targets):
        ids = [shop.ready(), disks.ready()]
    disks.kube.delete(disks.kind, "w")
    where = "--kubeconfig", str(control_plane.kubeconfig), "-n", shop.kube.namespace
    assert tenure("abandon", f"{disks.kind.__kind__.crd_name}/w", "--yes", *where).returncode == 0
    start(*targets)
    shop.delete()
    assert sorted(shop.store.things) == ids


def test_lost_reply_to_the_last_write_is_no_forced_finalizer(shop, disks, proxy):
    targets = [operator(), user_of(shop, disks)]
    shop.kube.install_crds(*targets)
    with Running(targets, proxy.kubeconfig, Settings(namespace=shop.kube.namespace, time_scale=0.01)):
        shop.ready(), disks.ready()
        proxy.delay_events("/disks", 0.5)
        lost = proxy.lose_reply("PATCH", "/disks/w$", times=None)
        disks.delete()
        shop.delete()
    assert lost.hits and shop.store.things == {} and shop.tombstones() == {}
