"""The windows between a provider's create and the write that records it, with real processes."""

import pytest

from tenure.testing import eventually
from tests.support.objects import as_restored, condition, finalizers, remove_by_force
from tests.support.widgets import Widget

COUNT = 12
NAMES = [f"w{i}" for i in range(COUNT)]


@pytest.fixture
def start(tenure_run):
    # The window is then half a minute, which a restart on a busy machine fits into.
    return lambda *flags: tenure_run("tests.support.widgets", "--time-scale=0.2", *flags)


def create_all(shop):
    for name in NAMES:
        shop.create(name)


def reasons(shop):
    return [condition(widget).get("reason") for widget in shop.kube.list(Widget)]


def finish(shop):
    shop.wait_until_consistent(COUNT)
    assert len(shop.store.created) == COUNT
    shop.delete_all()
    shop.wait_until_clean()


def kill_after_the_creates(shop, start):
    replies = shop.store.faults.hold_reply(times=COUNT)
    process = start()
    create_all(shop)
    eventually(lambda: len(shop.store.things) == COUNT)
    process.kill()
    replies.lift()
    assert not any("id" in shop.states(name)[0] for name in NAMES)
    return process


def test_killed_after_the_create_and_before_any_write(shop, start):
    kill_after_the_creates(shop, start).start()
    finish(shop)


def test_killed_after_the_create_and_deleted_before_the_restart(shop, start):
    process = kill_after_the_creates(shop, start)
    shop.delete_all()
    process.start()
    shop.wait_until_clean()


@pytest.mark.parametrize("deleted_meanwhile", [False, True])
def test_killed_while_a_create_is_in_flight_that_lands_after_the_restart(shop, start, deleted_meanwhile):
    creates = shop.store.faults.hang(writes_only=True, times=COUNT)
    process = start()
    create_all(shop)
    eventually(lambda: creates.struck == COUNT)
    process.kill()
    if deleted_meanwhile:
        shop.delete_all()
    process.start()
    eventually(lambda: reasons(shop) == ["OutcomeUnknown"] * COUNT)
    creates.lift()
    eventually(lambda: len(shop.store.created) >= COUNT)
    shop.wait_until_clean() if deleted_meanwhile else finish(shop)


def test_deleted_during_a_slow_create_while_the_watch_runs_late(shop, start, proxy):
    creates = shop.store.faults.hang(writes_only=True, times=COUNT)
    start("--kubeconfig", proxy.kubeconfig)
    create_all(shop)
    eventually(lambda: creates.struck == COUNT)
    proxy.hold_events("/widgets$")
    shop.delete_all()
    creates.lift()
    shop.wait_until_clean()
    assert len(shop.store.created) == COUNT


def test_refused_delete_keeps_the_object_and_says_so_until_it_is_allowed(shop, start):
    start()
    create_all(shop)
    shop.wait_until_consistent(COUNT)
    shop.store.locked = True
    shop.delete_all()
    for name in NAMES:
        assert finalizers(shop.says("Failed", "403: deletion protection is on", name)) == [
            "tenure.dev/widget"
        ]
    shop.store.locked = False
    shop.wait_until_clean()


@pytest.mark.parametrize(
    "kept", [("annotations", "finalizers"), ("annotations",), ("finalizers",), ()], ids=str
)
def test_restored_with_a_new_uid_and_no_status(shop, start, kept):
    process = start()
    create_all(shop)
    shop.wait_until_consistent(COUNT)
    process.kill()
    for name in NAMES:
        backup = shop.get(name)
        remove_by_force(shop.kube, Widget, name)
        shop.kube.create(as_restored(backup, *kept))
    process.start()
    finish(shop)


def test_api_server_is_down_while_the_creates_finish(shop, start, proxy):
    replies = shop.store.faults.hold_reply(times=COUNT)
    process = start("--kubeconfig", proxy.kubeconfig)
    create_all(shop)
    eventually(lambda: len(shop.store.things) == COUNT)
    proxy.go_down()
    replies.lift()
    eventually(lambda: process.log.read_text().count("cannot store the ledger") >= 5 * COUNT)
    proxy.come_back()
    finish(shop)


def test_second_process_starts_during_slow_creates(shop, start):
    creates = shop.store.faults.hang(writes_only=True, times=COUNT)
    start()
    create_all(shop)
    eventually(lambda: creates.struck == COUNT)
    start()
    eventually(lambda: reasons(shop) == ["OutcomeUnknown"] * COUNT)
    creates.lift()
    finish(shop)
