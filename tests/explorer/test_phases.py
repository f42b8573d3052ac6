"""A fault strikes the request that its plan names, or none."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.explorer.faults.choice import aged_pairs
from tenure.explorer.faults.phases import Phase, Phases
from tenure.explorer.faults.plans import Call, Recording, agings, parse_plan, plan_id, single_faults
from tenure.explorer.faults.traffic import Injected, Traffic
from tenure.explorer.scenario import Stage


def event(uid, deleting):
    stamp = '"deletionTimestamp":"2026-01-01T00:00:00Z",' if deleting else ""
    return f'{{"type":"MODIFIED","object":{{"metadata":{{{stamp}"uid":"{uid}"}}}}}}'.encode()


async def is_struck(traffic, answer=None):
    async def send():
        await asyncio.sleep(0) if answer is None else await answer.wait()

    try:
        await traffic.exchange(Call("provider.GET.disks", "", mutates=False, provider=True), send)
    except Injected:
        return True
    return False


async def test_fault_for_a_teardown_spares_reads_from_before_the_controller_is_shown_that_deletion():
    traffic = Traffic(parse_plan("error-500@2.2:provider.GET.disks"), 0.3, None)
    traffic.phases.expect(Phase(2, 1, True), "uid-a")
    await traffic.let_event_through("disks", event("uid-a", True))
    assert not await is_struck(traffic)
    traffic.phases.expect(Phase(2, 2, True), "uid-b")
    for other in event("uid-b", False), event("uid-a", True):
        await traffic.let_event_through("disks", other)
        assert not await is_struck(traffic)
    assert not traffic.fired
    await traffic.let_event_through("disks", event("uid-b", True))
    assert await is_struck(traffic) and not await is_struck(traffic)


async def test_deletion_is_shown_only_once_the_reconcile_under_way_has_ended():
    traffic, answer = Traffic(parse_plan("error-500@2:provider.GET.disks"), 60, None), asyncio.Event()
    recheck = asyncio.create_task(is_struck(traffic, answer))
    await asyncio.sleep(0.05)
    traffic.phases.expect(Phase(2, 1, True), "uid-a")
    shown = asyncio.create_task(traffic.let_event_through("disks", event("uid-a", True)))
    await asyncio.sleep(0.05)
    assert not await is_struck(traffic)
    answer.set()
    assert await asyncio.gather(recheck, shown) == [False, True]
    assert await is_struck(traffic)


async def test_fault_does_not_strike_in_a_teardown_that_another_fault_has_begun():
    traffic = Traffic(parse_plan("error-500@1:provider.GET.disks:2"), 0.3, None)
    traffic.phases.expect(Phase(1))
    traffic.phases.edit_is_made(unseen=True)
    assert not await is_struck(traffic)
    traffic.phases.leave_the_plan(1)
    assert [await is_struck(traffic) for _ in range(3)] == [False] * 3


@pytest.mark.parametrize(("kind", "struck"), [("error-500", [True, False]), ("outage", [True, True])])
async def test_outage_also_strikes_the_retry_that_would_hide_one_error(kind, struck):
    traffic = Traffic(parse_plan(f"{kind}@0:provider.GET.disks"), 60, None)
    assert [await is_struck(traffic), await is_struck(traffic)] == struck
    await traffic.close()


@given(st.lists(st.tuples(st.sampled_from(["edit", "delete", "show"]), st.sampled_from("ab"), st.booleans())))
def test_phases_only_advance_and_a_deletion_begins_only_with_news_of_it(moves):
    phases, deleted = Phases(60), {}
    for number, (move, name, deleting) in enumerate(moves, 1):
        before, uid = phases.current, f"uid-{name}"
        if move == "show":
            phases.show(event(uid, deleting))
        else:
            phases.expect(Phase(1, number, move == "delete"), uid if move == "delete" else "")
            deleted[number] = uid
        now = phases.current
        assert now == before or (move == "show" and now > before)
        assert now == before or not now.deleting or (deleting and deleted[now.number] == uid)


def test_each_fault_at_the_provider_in_a_deletion_is_also_planned_after_the_window():
    calls = [
        Call("provider.GET.disks", "", mutates=False, provider=True, stage=1, nth=1),
        Call("provider.GET.disks", "", mutates=False, provider=True, stage=2, nth=1, phase=2, deleting=True),
        Call("PATCH.disks.a", "", mutates=True, provider=False, stage=2, nth=1, phase=2, deleting=True),
    ]
    clean = Recording(calls, window=2)
    faults = list(single_faults(clean, [Stage()]))
    assert list(map(plan_id, aged_pairs(faults, list(agings(clean)), clean))) == [
        f"aged@2:all+{kind}@2.2:provider.GET.disks" for kind in ("error-500", "error-429", "outage")
    ]
    assert list(agings(Recording(calls, window=0))) == []
