import asyncio

import pytest

from tenure import Meta
from tenure.testing import eventually, eventually_async
from tests.support.objects import wait_for_reason
from tests.support.widgets import Widget, widgets


def in_turn(*outcomes):
    remaining = iter(outcomes)

    def check():
        outcome = next(remaining, outcomes[-1])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return check


@pytest.fixture(params=["sync", "async"])
def wait(request):
    if request.param == "sync":
        return eventually
    return lambda *args, **options: asyncio.run(eventually_async(*args, **options))


def test_it_returns_the_first_true_value(wait):
    assert wait(in_turn(None, AssertionError("not yet"), [], "ready", "later")) == "ready"


def test_it_fails_with_the_last_assertion(wait):
    last = AssertionError("2 claims remain")
    with pytest.raises(AssertionError, match=r"after 0.05 s: 2 claims remain") as failure:
        wait(in_turn(last), timeout=0.05)
    assert failure.value.__cause__ is last


def test_it_fails_with_the_last_value(wait):
    with pytest.raises(AssertionError, match=r"check still returned \[\]"):
        wait(in_turn([]), timeout=0)


def test_a_check_that_forgets_to_return_is_told_so(wait):
    with pytest.raises(AssertionError, match="return True"):
        wait(in_turn(None), timeout=0)


def test_other_errors_are_not_retried(wait):
    with pytest.raises(KeyError):
        wait(in_turn(KeyError("typo"), "ready"))


def test_a_coroutine_is_not_mistaken_for_success():
    with pytest.raises(TypeError, match="eventually_async"):
        eventually(lambda: asyncio.sleep(0, result=False))


async def test_the_async_form_awaits_its_check():
    check = in_turn(0, 0, 5)
    assert await eventually_async(lambda: asyncio.sleep(0, result=check())) == 5


def test_failure_shows_what_the_objects_say(kube, run_controllers):
    run_controllers(widgets)
    kube.create(Widget(metadata=Meta(name="w")))
    wait_for_reason(kube, Widget, "w", "DependencyMissing")
    with pytest.raises(AssertionError, match=r"Widget w\n  Ready=False: DependencyMissing: .*login"):
        eventually(lambda: False, timeout=0.01)
