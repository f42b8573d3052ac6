"""Nothing sticks silently or grows without bound: restores, conflicts, large ledgers, retries and errors."""

import contextlib
import gc
import os
import shutil
import signal
import time
import weakref
from urllib.parse import quote, quote_plus

import psutil
import pytest

from tenure import (
    ConfigMap,
    HttpError,
    Meta,
    Model,
    Refused,
    Resource,
    Status,
    Throttled,
    controller,
    resource,
)
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state import transaction
from tenure.local import ControlPlane, etcd
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.kube import Kube
from tests.support.gadgets import Gadget, gadget
from tests.support.objects import annotate, condition, event_notes, wait_for_reason
from tests.support.proxy import status_body
from tests.support.volumes import another_kind
from tests.support.widgets import TaggedThings, Widget, widgets


@pytest.fixture
def start(shop, run_controllers):
    return lambda time_scale=0.01: run_controllers(widgets, time_scale=time_scale)


@contextlib.contextmanager
def etcd_stopped(plane):
    plane.stop_apiserver()
    os.kill(plane.pids["etcd"], signal.SIGTERM)
    eventually(lambda: psutil.Process(plane.pids["etcd"]).status() == psutil.STATUS_ZOMBIE)
    plane._kill("etcd")
    yield plane.folder / "etcd"
    plane._children["etcd"] = etcd.start_etcd(plane._binaries.etcd, plane.folder)
    plane._children["etcd"].wait_until(lambda: etcd.is_healthy(plane.folder))
    plane.start_apiserver()


@pytest.mark.cluster
def test_controller_follows_the_cluster_after_etcd_is_restored_to_an_older_revision(tmp_path):
    @controller(Gadget)
    async def gadgets(gadget, ctx):
        pass

    with ControlPlane(controller_manager=False) as plane:
        kube = Kube(plane, "default")
        kube.install_crds(gadgets)
        kube.create(gadget("g"))
        with etcd_stopped(plane) as data:
            shutil.copytree(data, tmp_path / "backup")
        with Running([gadgets], plane.kubeconfig, Settings(time_scale=0.1)):
            for size in range(200):
                kube.patch(Gadget, "g", {"spec": {"size": size % 2 + 2}})
            eventually(lambda: kube.get(Gadget, "g").get("status", {}).get("observedGeneration") == 201)
            with etcd_stopped(plane) as data:
                shutil.rmtree(data)
                shutil.copytree(tmp_path / "backup", data)
            kube.create(gadget("new"))
            assert wait_for_reason(kube, Gadget, "g", "Ready")["status"]["observedGeneration"] == 1
            wait_for_reason(kube, Gadget, "new", "Ready")


def test_lasting_conflict_from_a_webhook_is_shown(shop, proxy):
    with Running([widgets], proxy.kubeconfig, Settings(namespace=shop.kube.namespace, time_scale=0.01)):
        shop.ready()
        denial = proxy.answer("PATCH", "/widgets/w$", 409, body=status_body(409), times=None)
        shop.kube.delete(Widget, "w")
        shop.says("Failed", "409")
        shop.warns("409")
        denial.lift()
        shop.wait_until_clean()


def many(count):
    return tuple(step for i in range(count) for step in (f"child:child-{i}", f"slot-{i}"))


def test_ledger_grows_with_its_slots_and_not_with_their_square(shop, start):
    start(time_scale=1)
    sizes = []
    for name, count in ("a", 20), ("b", 40):
        shop.ready(name, steps=tuple(step.replace("child-", f"{name}-") for step in many(count)))
        sizes.append(len(shop.get(name)["metadata"]["annotations"]["tenure.dev/ledger"]))
    assert sizes[1] < 2 * sizes[0]
    assert sizes[1] / 40 * 500 < 160 * 1024


@pytest.mark.parametrize("limit", ["slots", "bytes"])
def test_full_ledger_refuses_clearly_and_its_object_still_deletes(shop, start, monkeypatch, limit):
    if limit == "slots":
        monkeypatch.setattr(transaction, "MOST_SLOTS", 5)
    start(time_scale=1)
    shop.create(
        steps=many(30), metadata={"annotations": {"pad": "x" * (238 * 1024 if limit == "bytes" else 1)}}
    )
    annotations = shop.says("LedgerFull", "spread the resources")["metadata"]["annotations"]
    assert 0 < len(shop.store.things) == len(shop.ledger()["entries"]) < 30
    room = 256 * 1024 - sum(len(key) + len(value) for key, value in annotations.items())
    annotate(shop.kube, Widget, "w", {"pad": annotations["pad"] + "x" * room})
    shop.store.slow = True
    shop.kube.delete(Widget, "w")
    shop.says("Busy", "is deleting")
    shop.store.settle()
    shop.wait_until_clean()


def test_deletion_reads_no_child_kind_beyond_the_names_in_its_namespace(shop, proxy):
    shop = another_kind(shop)

    @controller(shop.kind, owns=[ConfigMap], hold=True)
    async def childless(widget, ctx):
        pass

    shop.kube.install_crds(childless)
    with Running([childless], proxy.kubeconfig, Settings()):
        shop.create()
        shop.says("Ready")
        before = len(proxy.seen("GET", "/configmaps$"))
        shop.delete()
        paths = [request.path for request in proxy.seen("GET", "/configmaps$")[before:]]
    assert paths == [f"/api/v1/namespaces/{shop.kube.namespace}/configmaps"]


def test_update_that_never_converges_backs_off_and_is_named(shop, start, monkeypatch):
    times = []

    async def in_vain(self, at, want, found):
        times.append(time.monotonic())
        return want == 1 and "PutPolicy"

    monkeypatch.setattr(TaggedThings, "update", in_vain)
    monkeypatch.delattr(TaggedThings, "differences")
    start()
    shop.create()
    shop.says("NotConverging", "main does not converge: PutPolicy")
    shop.warns("NotConverging")
    eventually(lambda: len(times) > 1 and times[-1] - times[-2] > 1.5)
    shop.change(size=2)
    shop.says("Ready")


def test_throttle_slows_every_object_on_that_backend_and_no_other(shop, start, monkeypatch):
    async def create(self, at, want):
        if at.owner.name == "loud":
            raise Throttled("rate exceeded", seconds=600)
        return await real(self, at, want)

    real = TaggedThings.create
    monkeypatch.setattr(TaggedThings, "create", create)
    running = start(time_scale=1)
    shop.create("loud")
    assert "finalizers" not in shop.says("Throttled", name="loud")["metadata"]
    eventually(lambda: running.manager.idle)
    requests = len(shop.store.faults.requests)
    shop.create("quiet")
    shop.says("Throttled", name="quiet")
    # Only its login is sent, which shows that it is in the throttled account.
    assert {path for _, path in shop.store.faults.requests[requests:]} == {"/account"}
    shop.ready(region="south")


@pytest.mark.parametrize("refused", [True, False])
def test_retry_after_pauses_the_backend_and_a_create_that_may_have_worked_stays_recorded(
    shop, start, monkeypatch, refused
):
    async def create(self, at, want):
        error = HttpError("slow down", status=429 if refused else 503, retry_after=600)
        if refused:
            raise Refused("nothing was made") from error
        raise error

    monkeypatch.setattr(TaggedThings, "create", create)
    start(time_scale=1)
    shop.create("loud")
    assert ("finalizers" in shop.says("Throttled", name="loud")["metadata"]) is not refused
    shop.create("quiet")
    shop.says("Throttled", name="quiet")


@pytest.mark.parametrize("encode", [quote, quote_plus, lambda text: quote(text, safe="&").lower()])
def test_huge_error_is_cut_and_an_encoded_password_is_hidden(shop, start, encode):
    password = "p@ss w/rd&more"
    shop.log_in(password)
    shop.store.faults.answer(
        500, f"login?pw={encode(password)} " + "x" * 2**20 + " https://u:other-secret@db/"
    )
    running = start()
    shop.create()
    message = condition(shop.says("Failed", "login?pw=[redacted]"))["message"]
    assert len(message) < 10_000 and message.endswith("https://u:[redacted]@db/")
    assert "pw=[redacted]" in eventually(lambda: event_notes(shop.kube, "w"))[0]
    assert all(len(m.report.message) < 10_000 for m in running.manager._runners[0]._memories.values())


def test_reply_behind_an_error_is_freed_without_waiting_for_the_garbage_collector(shop, start, monkeypatch):
    replies = []

    class Reply:
        pass

    async def account(self, at):
        reply = Reply()
        replies.append(weakref.ref(reply))
        raise OSError("a huge page")

    monkeypatch.setattr(TaggedThings, "account", account)
    start(time_scale=1)
    gc.disable()
    try:
        shop.create()
        eventually(lambda: len(replies) > 3)
        assert replies[0]() is None
    finally:
        gc.enable()


class TouchySpec(Model):
    size: int = 1

    def __post_init__(self):
        1 / self.size


@resource("bounds.tenure.dev/v1")
class Touchy(Resource):
    spec: TouchySpec = TouchySpec()
    status: Status = Status()


def test_exception_in_a_models_post_init_harms_only_that_object(kube, run_controllers):
    @controller(Touchy)
    async def touchy(obj, ctx):
        pass

    run_controllers(touchy)
    kube.create(
        {
            "apiVersion": "bounds.tenure.dev/v1",
            "kind": "Touchy",
            "metadata": {"name": "bad"},
            "spec": {"size": 0},
        }
    )
    kube.create(Touchy(metadata=Meta(name="good")))
    wait_for_reason(kube, Touchy, "bad", "Undecodable", "ZeroDivisionError")
    wait_for_reason(kube, Touchy, "good", "Ready")
