"""Guarantees 1 to 4 in every short history of faults. `pytest -rP` shows the numbers of states."""

import pytest
from structlog.testing import capture_logs

from tenure import Idempotent, Named, Tagged, Unfindable, Unmarked
from tenure.lifecycle.external import decisions, listed, warrants
from tests.model.search import Counterexample, search
from tests.model.world import WINDOW, Setup

pytestmark = pytest.mark.exploration

TAGGED = Tagged(settles_within=WINDOW)
IDENTITIES = {
    "tagged": TAGGED,
    "named": Named(settles_within=WINDOW),
    "idempotent": Idempotent(settles_within=WINDOW),
    "unsearchable": Idempotent(settles_within=WINDOW, searchable=False),
    "unfindable": Unfindable(settles_within=WINDOW),
}
COMMON = frozenset(
    {"crash", "lost reply", "late", "stale read", "clone", "replace", "export", "policy change"}
)
RARER = frozenset(
    {"overdue", "failed write", "the slot is dropped", "caught error", "copy", "gate closes", "user"}
)


async def states(setup):
    with capture_logs():
        return await search(setup)


@pytest.mark.parametrize("adopts", [False, True], ids=["created", "adopted"])
@pytest.mark.parametrize("identity", IDENTITIES)
async def test_any_three_common_faults(identity, adopts):
    count = await states(Setup(IDENTITIES[identity], COMMON, budget=3, adopts=adopts))
    print(count, "states")
    assert count > 1000


@pytest.mark.parametrize(("identity", "stateful"), [("tagged", False), ("named", True)])
async def test_any_two_faults_of_any_kind(identity, stateful):
    count = await states(Setup(IDENTITIES[identity], COMMON | RARER, budget=2, stateful=stateful))
    print(count, "states")
    assert count > 1000


@pytest.mark.parametrize("occupied", [False, True])
async def test_resource_without_a_marker(occupied):
    """A copy has another name, and a lost ledger is a stated exception."""
    faults = COMMON - {"clone", "replace", "export"}
    count = await states(Setup(Unmarked(settles_within=WINDOW), faults, occupied=occupied))
    print(count, "states")
    assert count > (2 if occupied else 100)


async def test_clone_does_not_pass_for_the_resource_after_a_restore():
    assert (
        await states(Setup(TAGGED, frozenset({"clone", "the resource is deleted by hand", "restore"}))) > 20
    )


@pytest.mark.parametrize(("identity", "adopts"), [("tagged", False), ("named", True)])
async def test_listing_that_is_out_of_date_when_it_is_used(identity, adopts, monkeypatch):
    answers, answer_for = [], listed.answer_for
    monkeypatch.setattr(
        listed, "answer_for", lambda *asked: answers.append(answer_for(*asked)) or answers[-1]
    )
    faults = {"listing", "stale read", "clone", "replace", "export", "policy change", "copy", DROP}
    faults |= {"the resource is deleted by hand"}
    print(await states(Setup(IDENTITIES[identity], frozenset(faults), adopts=adopts)), "states")
    assert any(answers)


DROP = "the slot is dropped"
NEEDED_AGAINST = {
    "clean": {"caught error"},
    "omissible": {DROP},
    "gate": {DROP, "gate closes"},
    "unused": {DROP, "user"},
    "holder": {"copy"},
    "policy": {"policy change"},
    "no tombstone": {DROP, "policy change", "crash", "export"},
    "spare": {"clone"},
    "disposable": {"overdue", "clone"},
}


@pytest.mark.parametrize("condition", [name for name in warrants.CONDITIONS if name != "made"])
async def test_removing_any_condition_of_a_warrant_gives_a_counterexample(condition, monkeypatch):
    """`test_rights.py` takes out the condition `made`."""
    faults = frozenset(NEEDED_AGAINST[condition])
    setup = Setup(
        TAGGED, faults, budget=max(len(faults), 1), stateful=condition in ("omissible", "disposable")
    )
    monkeypatch.setitem(warrants.CONDITIONS, condition, lambda case: True)
    with pytest.raises(Counterexample, match=r"guarantee [12].*\n1\. "):
        await states(setup)


async def test_counterexample_is_a_shortest_one(monkeypatch):
    monkeypatch.setattr(decisions, "in_window", lambda entry, window, now: False)
    with pytest.raises(Counterexample, match="guarantee 4") as found:
        await states(Setup(TAGGED, frozenset({"late"})))
    assert str(found.value).splitlines()[1:] == [
        "1. reconcile, late at a create",
        "2. delete",
        "3. reconcile",
    ]
