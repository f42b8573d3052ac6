"""Who may delete a stateful resource: in every short history, and in long random ones.

`pair.py` has the model and the rule. `pytest -rP` shows the numbers of states.
"""

import asyncio
import collections

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from structlog.testing import capture_logs

from tenure.lifecycle.external import entries, holders, warrants
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.reconcile import flow, teardown
from tests.model.pair import Pair
from tests.model.search import Counterexample
from tests.model.world import Violation

pytestmark = pytest.mark.exploration


async def search(budget, words=("",)):
    """Tries every order of reconciles and of `budget` actions or crashes that have one of the words."""
    start = await Pair.settled()
    queue, budgets = collections.deque([(start, budget, ())]), {start.key(): budget}
    while queue:
        pair, left, history = queue.popleft()
        steps = {f"reconcile {name}": (0, name, None) for name in pair.objects}
        if left:
            steps |= {f"{n} crashes at write {i}": (1, n, i) for n in pair.objects for i in (1, 2, 3)}
            steps |= {name: (1, action, None) for name, action in pair.actions().items()}
        for step, (cost, what, crash_after) in steps.items():
            if cost and not any(word in step for word in words):
                continue
            after = pair.fork()
            try:
                what(after) if callable(what) else await after.reconcile(what, crash_after=crash_after)
            except Violation as violation:
                raise Counterexample("\n".join([f"{violation}, after:", *history, step])) from None
            if budgets.get(key := after.key(), -1) < left - cost:
                budgets[key] = left - cost
                queue.append((after, left - cost, (*history, step)))
    return len(budgets)


HISTORIES = {
    "any four actions": (4, [""]),
    "adoption": (6, ["adopts", "delete a", "delete b", "a with retain", "b with delete"]),
    "rename and rollback": (6, ["upgrade", "roll back", "logs", "returns early", "delete a", "replace"]),
    "CRD and backup": (6, ["the CRD", "create a", "back a up", "restore", "delete a", "a with retain"]),
    "undelete": (8, ["a with protect", "delete a", "undelete", "create a", "a crashes"]),
    "moved-from": (5, ["rename a to b", "a with protect", "delete a", "delete b", "crashes", "create a"]),
    "forgery": (6, ["create b", "forge", "delete b", "b with delete", "restart"]),
}


@pytest.mark.parametrize("history", HISTORIES)
async def test_only_the_maker_or_a_persons_word_deletes(history):
    with capture_logs():
        count = await search(*HISTORIES[history])
    print(count, "states")
    assert count > 200


async def nothing(*_):
    return None


def take_out(rule, patch):
    """Returns the actions that it takes to miss the rule."""
    if rule == "1: omission deletes nothing":
        patch.setitem(warrants.CONDITIONS, "omissible", lambda case: True)
        return ["returns early"]
    if rule == "1: a rollback takes its resource back":
        patch.setattr(entries.Entries, "resolve", lambda self, slot, driver=None: slot)
        patch.setattr(teardown.Teardown, "prune", nothing)
        return ["upgrade", "roll back"]
    if rule == "2: made or found":
        patch.setitem(warrants.CONDITIONS, "made", lambda case: True)
        return ["adopts theirs", "delete b"]
    if rule == "2: no second holder":
        patch.setattr(holders, "check_adoptable", nothing)
        return ["adopts a-"]
    if rule == "3: a deleted CRD retains":
        patch.setattr(teardown, "uninstalling", nothing)
        return ["the CRD"]
    if rule == "3: an orphan cascade retains":
        patch.setattr(flow, "ORPHANED", "example.com/ignored")
        return ["orphan"]
    if rule == "protection":
        patch.setattr(teardown, "default_keeping", lambda scope, holds_data: nothing())
        return ["a with protect", "delete a"]
    patch.setattr(Entry, "is_for", lambda self, owner: True)
    return ["create b", "forge"]


RULES = [
    "1: omission deletes nothing",
    "1: a rollback takes its resource back",
    "2: made or found",
    "2: no second holder",
    "3: a deleted CRD retains",
    "3: an orphan cascade retains",
    "4: an entry counts only on its own object",
    "protection",
]


@pytest.mark.parametrize("rule", RULES)
async def test_taking_any_rule_out_gives_a_short_counterexample(rule, monkeypatch):
    words = take_out(rule, monkeypatch)
    with capture_logs(), pytest.raises(Counterexample) as found:
        await search(2, words)
    print(found.value)


class LongHistory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner, self.history = asyncio.Runner(), []
        self.pair = self.runner.run(Pair.settled())

    @rule(choice=st.randoms(use_true_random=True))
    def something_happens(self, choice):
        actions = self.pair.actions()
        self.history.append(choice.choice(list(actions)))
        actions[self.history[-1]](self.pair)
        for name in choice.choices("ab", k=choice.randrange(4)):
            if name in self.pair.objects:
                crash_after = choice.choice([None] * 6 + [1, 2, 3])
                self.history.append(
                    f"reconcile {name}" + (f", crash at write {crash_after}" if crash_after else "")
                )
                try:
                    self.runner.run(self.pair.reconcile(name, crash_after=crash_after))
                except Violation as violation:
                    raise Counterexample("\n".join([f"{violation}, after:", *self.history])) from None

    def teardown(self):
        self.runner.close()


def run_long_histories():
    chosen = settings(
        max_examples=300, stateful_step_count=40, phases=[Phase.generate], report_multiple_bugs=False
    )
    with capture_logs():
        run_state_machine_as_test(LongHistory, settings=chosen)


def test_rule_holds_in_long_histories():
    run_long_histories()


@pytest.mark.parametrize("rule", RULES)
def test_taking_any_rule_out_fails_a_long_history(rule, monkeypatch):
    take_out(rule, monkeypatch)
    with pytest.raises(Counterexample):
        run_long_histories()
