"""Resources without markers, blocking drivers, shared credentials, and replacement."""

import asyncio
import threading

import pytest

from tenure import (
    Absent,
    Adopt,
    Driver,
    Meta,
    Model,
    Namespace,
    Present,
    Resource,
    Secret,
    SharedSecretRef,
    Tagged,
    Unmarked,
    Wait,
    controller,
    resource,
)
from tenure.testing import eventually
from tests.support.objects import finalizers, wait_for_reason, wait_until_gone
from tests.support.widgets import Site, TaggedThings, Widget, WidgetStatus, site_of


class Name(Model):
    name: str


@pytest.fixture
def users():
    class Users(Driver[Name, int, int]):
        """Its create overwrites, as Valkey's ACL SETUSER does."""

        identity = Unmarked(settles_within=0)
        known, loses_replies = {}, []

        async def find(self, at):
            size = self.known.get(at.site.name)
            await asyncio.sleep(0.05)
            return Absent() if size is None else Present(at.site.name, size, marker=at.marker)

        async def create(self, at, want):
            self.known[at.site.name] = want
            if self.loses_replies:
                raise self.loses_replies.pop()
            return at.site.name

        async def delete(self, at, found):
            del self.known[at.site.name]

    @controller(Widget, drivers=[Users])
    async def user(widget, ctx):
        adopt = Adopt() if widget.spec.adopt else None
        size = await ctx.external("user", Users, Name(name=widget.spec.region), widget.spec.size, adopt=adopt)
        return WidgetStatus(id=str(size))

    Users.target = user
    return Users


def test_unmarked_resource_that_was_there_before_is_taken_only_by_adoption(shop, run_controllers, users):
    users.known["north"] = 9
    run_controllers(users.target, time_scale=0.01)
    shop.create()
    shop.says("AlreadyExists")
    shop.delete()
    assert users.known == {"north": 9}
    assert shop.ready(adopt="yes", metadata={"annotations": {"tenure.dev/deletion-policy": "delete"}}) == "9"
    shop.delete()
    assert users.known == {}


def test_unmarked_resource_is_ours_after_a_lost_reply_and_a_restart(shop, run_controllers, users):
    users.loses_replies.append(TimeoutError())
    with run_controllers(users.target, time_scale=0.01):
        assert (shop.ready(), users.loses_replies) == ("1", [])
    run_controllers(users.target, time_scale=0.01)
    shop.delete()
    assert users.known == {}


def test_of_two_objects_that_want_one_name_only_one_gets_it(shop, run_controllers, users):
    shop.create("a", size=1)
    shop.create("b", size=2)
    run_controllers(users.target, time_scale=0.01)
    winner, loser = ("a", "b") if eventually(lambda: users.known.get("north")) == 1 else ("b", "a")
    shop.says("Ready", name=winner)
    shop.says("AlreadyExists", name=loser)
    shop.delete(loser)
    assert list(users.known) == ["north"]


class ConfigSpec(Model):
    login: SharedSecretRef


@resource("shared.tenure.dev/v1", namespaced=False)
class Config(Resource):
    spec: ConfigSpec


def test_blocking_driver_logs_in_through_a_cluster_scoped_config(shop, run_controllers):
    kube, things, threads = shop.kube, {}, set()

    class Blocking(Driver[Name, None, str]):
        identity = Tagged(settles_within=0)

        def token(self, at):
            threads.add(threading.current_thread())
            config = at.get(Config, at.site.name)
            return at.secret(config.spec.login, via=config).text("token")

        def find(self, at):
            token = self.token(at)
            return Present("id", token, marker=at.marker) if things.get(at.marker) == token else Absent()

        def create(self, at, want):
            things[at.marker] = self.token(at)
            return self.find(at)

        def delete(self, at, found):
            del things[at.marker]

    @controller(Widget, drivers=[Blocking], uses=[Config])
    async def tenant(widget, ctx):
        assert threading.current_thread() not in threads
        await ctx.external("main", Blocking, Name(name=widget.namespace), None)

    run_controllers(tenant, time_scale=0.01)
    platform = kube.create(Namespace(metadata=Meta(name=f"{kube.namespace}-p")))["metadata"]["name"]
    kube.create(Secret(metadata=Meta(name="admin"), data={"token": b"root-token"}), namespace=platform)
    login = SharedSecretRef(namespace=platform, name="admin", allowed_namespaces=("other",))
    kube.create(Config(metadata=Meta(name=kube.namespace), spec=ConfigSpec(login=login)))
    shop.create()
    shop.says("NotAllowed")
    kube.patch(Config, kube.namespace, {"spec": {"login": {"allowedNamespaces": [kube.namespace]}}})
    shop.says("Ready")
    assert list(things.values()) == ["root-token"]
    kube.delete(Secret, "admin", namespace=platform)
    kube.delete(Config, kube.namespace)
    assert finalizers(kube.get(Secret, "admin", namespace=platform)) and kube.get(Config, kube.namespace)
    shop.delete()
    assert things == {}
    wait_until_gone(kube, Secret, "admin", namespace=platform)
    wait_until_gone(kube, Config, kube.namespace)


def test_site_cannot_name_a_secret_in_any_namespace():
    class Open(Driver[ConfigSpec, None, None]):
        identity = Tagged(settles_within=0)
        find = create = delete = TaggedThings.find

    with pytest.raises(TypeError, match="could name any Secret"):
        controller(Widget, drivers=[Open])


class Databases(TaggedThings):
    stateful = True


class TenantSpec(Model):
    held: bool = False


@resource("shared.tenure.dev/v1")
class Tenant(Resource):
    spec: TenantSpec = TenantSpec()
    status: WidgetStatus = WidgetStatus()


def replacing(driver=TaggedThings):
    @controller(Widget, drivers=[driver])
    async def parent(widget, ctx):
        if widget.spec.size == 9:
            ctx.drop("main")
        thing = await ctx.external(
            "main", driver, site_of(widget), 1, replace=True, policy=widget.spec.policy
        )
        return WidgetStatus(id=thing["id"])

    return parent


@controller(Tenant, uses=[Widget], drivers=[TaggedThings])
async def tenant(obj, ctx):
    parent = await ctx.uses(Widget, "w")
    if obj.spec.held or not parent.status.is_ready:
        raise Wait("Held", "not moving yet")
    site = Site(region=parent.status.id, login=site_of(parent).login)
    return WidgetStatus(id=(await ctx.external("main", TaggedThings, site, 1, replace=True))["id"])


def test_replaced_resource_goes_only_after_its_users_have_moved(shop, run_controllers):
    with run_controllers(replacing(), tenant, time_scale=0.01):
        old = shop.ready()
        shop.kube.create(Tenant(metadata=Meta(name="t")))
        inner = wait_for_reason(shop.kube, Tenant, "t", "Ready")["status"]["id"]
        shop.kube.patch(Tenant, "t", {"spec": {"held": True}})
        wait_for_reason(shop.kube, Tenant, "t", "Held")
        shop.change(region="south")
        shop.warns(f"Replacing: main: {old} stays for Tenant")
        assert (shop.says("Ready")["status"]["id"], shop.store.deleted) == ("thing-003", [])
    run_controllers(replacing(), tenant, time_scale=0.01)
    shop.kube.patch(Tenant, "t", {"spec": {"held": False}})
    eventually(lambda: len(shop.ledger()["entries"]) == 1)
    assert (shop.store.deleted, list(shop.store.things)) == ([inner, old], ["thing-003", "thing-004"])


def test_old_resource_stays_when_its_replacement_is_refused_and_comes_back_on_undo(shop, run_controllers):
    run_controllers(replacing(), time_scale=0.01)
    old = shop.ready()
    shop.store.full = True
    shop.change(region="south")
    shop.says("Refused")
    shop.change(region="north")
    assert (shop.says("Ready")["status"]["id"], shop.store.deleted) == (old, [])
    assert [entry["slot"] for entry in shop.ledger()["entries"]] == ["main"]


def test_replaced_stateful_resource_waits_for_drop_and_a_retained_one_stays(shop, run_controllers):
    run_controllers(replacing(Databases), time_scale=0.01)
    old = shop.ready()
    shop.change(region="south")
    shop.warns(f"SlotKept: main has been replaced, but {old} holds data")
    assert shop.store.deleted == []
    shop.change(size=9)
    eventually(lambda: len(shop.ledger()["entries"]) == 1)
    shop.change(region="east", policy="retain")
    eventually(lambda: list(shop.tombstones().values()) == [("retained", "thing-002")])
    assert shop.store.deleted == [old]
    assert len({thing["marker"] for thing in shop.store.things.values()}) == 2
