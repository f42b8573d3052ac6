"""`tenure.testing.unit`. These are fast tests, so one that started a program would fail."""

import secrets
from datetime import UTC, datetime, timedelta

import pytest

from tenure import (
    Absent,
    Adopt,
    Busy,
    Condition,
    ConfigMap,
    Driver,
    Meta,
    Model,
    Owned,
    Permission,
    Refused,
    Resource,
    Secret,
    Status,
    Tagged,
    Unmarked,
    Wait,
    controller,
    replace,
    resource,
)
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.incluster.models import InClusterIPPool
from tenure.kinds.batch import Job, JobStatus
from tenure.kube.model.base import from_json
from tenure.runtime.cache import Stale
from tenure.testing.unit import reconcile
from tests.support.widgets import DRIVERS, Widget, WidgetSpec, widgets


class DeskSpec(Model):
    room: str = "north"
    legs: int = 4
    drawer: bool = False


class DeskStatus(Status):
    serial: str = ""


@resource("unit.tenure.dev/v1")
class Desk(Resource):
    spec: DeskSpec = DeskSpec()
    status: DeskStatus = DeskStatus()


@resource("unit.tenure.dev/v1", namespaced=False)
class Room(Resource):
    status: Status = Status()


class Site(Model):
    room: str


class Frames(Driver[Site, int, dict]):
    identity = Tagged(settles_within=300)

    async def find(self, *_):
        pytest.fail("the real driver was called")

    create = delete = update = mark = account = find_many = find

    def differences(self, *_):
        pytest.fail("the real driver was called")


class Drawers(Frames):
    identity = Unmarked(settles_within=300)
    stateful = False


def serving(function, **options):
    return controller(Desk, drivers=[Frames, Drawers], **options)(function)


async def describe(desk, ctx):
    room = await ctx.uses(Room, desk.spec.room, ready=True)
    await ctx.owns(Secret(metadata=Meta(name="key"), data={"key": secrets.token_hex().encode()}))
    frame = await ctx.external("frame", Frames, Site(room=room.name), desk.spec.legs)
    if desk.spec.drawer:
        await ctx.external("drawer", Drawers, Site(room=room.name), 1)
    await ctx.owns(ConfigMap(metadata=Meta(name="label"), data={"serial": frame["serial"]}))
    ctx.event("Built", "it stands")
    return DeskStatus(serial=frame["serial"])


desks = serving(describe, uses=[Room], owns=[Owned(Secret, immutable=True), ConfigMap])
DESK = Desk(metadata=Meta(name="d"), spec=DeskSpec(legs=3, drawer=True))
READY = Condition(type="Ready", status="True", reason="Ready", message="")
ROOM = Room(metadata=Meta(name="north"), status=Status(conditions=(READY,)))
STUBS = {"frame": {"serial": "s1"}}


def test_it_shows_the_status_the_children_and_the_requests():
    done = reconcile(desks, DESK, ROOM, stubs=STUBS)
    assert (done.reason, done.status, done.object.status.is_ready) == ("Ready", DeskStatus(serial="s1"), True)
    assert done.externals["frame"] == (Frames, Site(room="north"), 3, {})
    assert [child.name for child in done.children] == ["key", "label"]
    assert done.children[1].data == {"serial": "s1"}
    assert ("Built", "it stands") in done.events and done.deleted == []


@pytest.mark.parametrize(
    ("others", "stub", "reason", "saying"),
    [
        ((), None, "DependencyMissing", "Room north does not exist"),
        ((replace(ROOM, status=Status()),), None, "DependencyNotReady", "Room north"),
        ((ROOM,), Busy("the glue is wet"), "Busy", "the glue is wet"),
        ((ROOM,), Refused("no wood"), "Refused", "no wood"),
        ((ROOM,), ConnectionError("it is closed"), "Failed", "it is closed"),
    ],
)
def test_waits_and_failures_are_results(others, stub, reason, saying):
    done = reconcile(desks, DESK, *others, stubs={"frame": stub})
    assert (done.reason, saying in done.message, done.object.status.is_ready) == (reason, True, False), done


def test_a_later_call_edits_and_deletes_what_an_earlier_one_left():
    first = reconcile(desks, DESK, ROOM, stubs=STUBS)
    assert reconcile(desks, DESK, after=first).externals == first.externals
    edited = reconcile(desks, replace(DESK, spec=DeskSpec()), after=first)
    assert (edited.deleted, edited.externals["frame"].want) == (["drawer"], 4)
    assert edited.children[0].data == first.children[0].data
    gone = reconcile(desks, DESK, after=first, delete=True)
    assert (gone.reason, gone.object) == ("Deleted", None)
    assert gone.deleted == ["ConfigMap/label", "drawer", "frame", "Secret/key"]


def test_the_life_cycles_own_rules_apply():
    first = reconcile(desks, DESK, ROOM, stubs=STUBS)
    assert reconcile(desks, DESK, after=first, stubs={"frame": Absent()}).reason == "Vanished"
    moved = replace(DESK, spec=DeskSpec(room="south"))
    south = replace(ROOM, metadata=Meta(name="south"))
    assert reconcile(desks, moved, south, after=first).reason == "SiteChanged"
    retained = replace(DESK, metadata=Meta(name="d", annotations={"tenure.dev/deletion-policy": "retain"}))
    gone = reconcile(desks, retained, after=first, delete=True)
    assert (gone.reason, "frame" in gone.deleted) == ("Deleted", False)


def test_a_mistake_is_raised_with_its_traceback_and_the_missing_stub():
    with pytest.raises(TypeError, match=r"(?s)not subscriptable.*no stub.*frame") as raised:
        reconcile(desks, DESK, ROOM)
    assert raised.traceback[-1].name == "describe"


@pytest.mark.parametrize("options", [{"adopt": Adopt("old")}, {"adopt": Adopt()}, {"policy": "observe"}])
def test_what_is_adopted_or_observed_exists_already_and_stays(options):
    async def function(desk, ctx):
        return DeskStatus(serial=await ctx.external("frame", Frames, Site(room=""), 1, **options))

    done = reconcile(serving(function), DESK, stubs={"frame": "s2"})
    assert (done.reason, done.status.serial) == ("Ready", "s2")
    gone = reconcile(serving(function), DESK, after=done, delete=True)
    assert (gone.reason, gone.deleted) == ("Deleted", [])


def test_other_calls_are_stubbed_too():
    async def function(desk, ctx):
        wood = await ctx.consult("look up the wood", Frames, Site(room=""), Frames().find)
        await ctx.request("patch", "/apis/apps/v1/namespaces/a/deployments/b/scale", {"wood": wood})
        assert await ctx.request("GET", "/version", kubeconfig="another cluster's") is None
        ctx.task("never", Frames().find)
        ctx.wake_at(datetime.now(UTC) + timedelta(days=1))

    target = serving(function, permissions=[Permission("deployments.apps/scale", ["patch"])])
    done = reconcile(target, DESK, stubs={"look up the wood": "oak"})
    assert done.requests == [("PATCH", "/apis/apps/v1/namespaces/a/deployments/b/scale", {"wood": "oak"})]
    assert done.wake_in == pytest.approx(86400, abs=600)


async def test_a_childs_status_can_be_set_also_from_an_asynchronous_test():
    async def function(desk, ctx):
        job = await ctx.owns(Job(metadata=Meta(name="sand")))
        if not (job.status and job.status.succeeded):
            raise Wait("Sanding", "not yet")

    target = serving(function, owns=[Job])
    waiting = reconcile(target, DESK)
    finished = Job(metadata=Meta(name="sand"), status=JobStatus(succeeded=1))
    assert (waiting.reason, reconcile(target, DESK, finished, after=waiting).reason) == ("Sanding", "Ready")


def test_a_function_that_never_settles_is_reported():
    async def function(desk, ctx):
        raise Stale("it has lost a race")

    with pytest.raises(AssertionError, match="never settles"):
        reconcile(serving(function), DESK)


@pytest.mark.parametrize("identity", DRIVERS)
def test_every_identity_lives_and_goes(identity):
    widget = Widget(metadata=Meta(name="w"), spec=WidgetSpec(identity=identity))
    done = reconcile(widgets, widget, Secret(metadata=Meta(name="login")))
    assert (done.reason, done.status.id) == ("Ready", "main-1")
    assert reconcile(widgets, widget, after=done, delete=True).deleted == ["main"]


def test_a_bundled_target_runs_in_it():
    spec = {"addresses": ["192.0.2.10-192.0.2.11"], "prefix": 24}
    done = reconcile("ipam", from_json({"metadata": {"name": "lan"}, "spec": spec}, InClusterIPPool))
    pool = {"apiGroup": "ipam.cluster.x-k8s.io", "kind": "InClusterIPPool", "name": "lan"}
    for name, expected in (("a", "192.0.2.10"), ("b", "192.0.2.11")):
        claim = from_json({"metadata": {"name": name}, "spec": {"poolRef": pool}}, IPAddressClaim)
        done = reconcile("ipam", claim, after=done)
        [address] = done.children
        assert (type(address), address.spec.address) == (IPAddress, expected)
