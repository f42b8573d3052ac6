"""Drivers that state their differences together with the requests that fix them."""

import time
from types import SimpleNamespace

import pytest

from tenure import Busy, Difference, Failure, Fix, Wait
from tenure.explorer.faults.driver_faults import with_driver_faults
from tenure.lifecycle.external.fixes import Sender, differences_of
from tenure.testing import eventually
from tests.support.widgets import TaggedThings, widgets


@pytest.fixture
def sent():
    return []


@pytest.fixture
def fix(sent):
    def make(field, after=2, **options):
        async def send():
            sent.append(field)

        return Fix([Difference(field, 1, after)], send, **options)

    return make


def sender(counts, version=1):
    return Sender("main", counts, version, TaggedThings(), scale=1)


async def test_fixes_are_sent_in_order_until_one_must_be_alone(fix, sent):
    assert await sender({}).send([fix("a"), fix("b", alone=True, operation="Put")]) == (
        "the update for a, Put for b",
        None,
    )
    with pytest.raises(Wait, match="next is e"):
        await sender({}).send([fix("c"), fix("d", alone=True), fix("e")])
    assert sent == ["a", "b", "c", "d"]


async def test_fixes_before_a_failure_are_shown_and_sent(fix, sent):
    def fixes(*fields):
        yield from map(fix, fields)
        raise Failure("Unchangeable", "the zone cannot be changed")

    assert differences_of(fixes("a")) == [Difference("a", 1, 2)]
    with pytest.raises(Failure, match="zone"):
        differences_of(fixes())
    with pytest.raises(Failure, match="zone"):
        await sender({}).send(fixes("a"))
    assert sent == ["a"]


async def test_repeated_fix_is_held_back_but_not_the_others_or_the_next_generation(fix, sent):
    counts = {}
    for round in range(6):
        _, stuck = await sender(counts).send([fix("vain"), fix("other", after=round)])
        assert (stuck is not None) == (round >= 3)
    assert (sent.count("vain"), sent.count("other")) == (4, 6)
    assert await sender(counts, version=2).send([fix("vain")]) == ("the update for vain", None)


async def test_pause_before_a_repeat_doubles_up_to_the_time_between_rechecks(fix, monkeypatch):
    now, counts, pauses = 0, {}, []
    monkeypatch.setattr("tenure.lifecycle.external.fixes.time", SimpleNamespace(monotonic=lambda: now))
    while len(pauses) < 7:
        changed, stuck = await sender(counts).send([fix("vain")])
        if not changed:
            pauses.append(stuck.seconds)
            now += stuck.seconds
    assert pauses == [30, 60, 120, 240, 480, 600, 600]


def test_driver_cannot_have_both_fixes_and_an_update():
    with pytest.raises(TypeError, match="would never be called"):

        class Both(TaggedThings):
            def fixes(self, at, want, found):
                return ()


def test_fix_that_only_makes_the_resource_busy_is_named_and_slowed_down(shop, run_controllers, monkeypatch):
    times, restarting, find = [], [], TaggedThings.find

    async def find_restarting(self, at):
        return Busy(restarting.pop()) if restarting else await find(self, at)

    def fixes(self, at, want, found):
        async def in_vain():
            times.append(time.monotonic())
            restarting.append("restarting")

        if want == 1:
            yield Fix([Difference("policy", "a", "b")], in_vain)
        elif found["size"] != want:
            yield Fix([Difference("size", found["size"], want)], lambda: self.update(at, want, found))

    monkeypatch.setattr(TaggedThings, "find", find_restarting)
    monkeypatch.setattr(TaggedThings, "fixes", fixes)
    run_controllers(widgets)
    shop.create()
    shop.says("NotConverging", "main does not converge: the update for policy")
    eventually(lambda: len(times) > 4 and times[-1] - times[-2] > 1.5)
    shop.change(size=2)
    shop.says("Ready")


async def test_explorer_sees_each_fix_as_a_call_that_changes_something(fix, sent, monkeypatch):
    calls = []

    async def exchange(call, send):
        calls.append(call)
        return await send()

    monkeypatch.setattr(TaggedThings, "fixes", lambda self, at, want, found: [fix("a"), fix("b")])
    driver = with_driver_faults(widgets, SimpleNamespace(exchange=exchange)).drivers[0]
    await sender({}).send(driver.fixes(SimpleNamespace(owner=SimpleNamespace(name="it")), 1, {}))
    assert sent == ["a", "b"]
    assert [(call.label, call.mutates) for call in calls] == [(f"provider.update.{driver.name}", True)] * 2
