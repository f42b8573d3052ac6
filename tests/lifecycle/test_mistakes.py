"""An author's common mistakes get a message that says what to do."""

import sys
import time

import pytest
from structlog.testing import capture_logs

from tenure import Absent, Driver, Model, Resource, Tagged, controller, resource
from tenure.kube.schema.crd import crd_for
from tenure.testing import eventually
from tests.support.objects import wait_for_reason
from tests.support.widgets import Widget


class Site(Model):
    pass


class Nameless(Driver[Site, None, None]):
    async def find(self, at):
        return Absent()

    async def create(self, at, want):
        return "id"

    async def delete(self, at, found):
        pass


class Sound(Nameless):
    identity = Tagged(settles_within=1)


class Uncalled(Nameless):
    identity = Tagged


class Undecided(Sound):
    async def find(self, at):
        return None


def using(driver):
    async def describe(widget, ctx):
        await ctx.external("thing", driver, Site(), None)

    return controller(Widget, drivers=[driver])(describe)


def start(kube, run_controllers, driver):
    run_controllers(using(driver))
    kube.apply({"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}})


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        (Nameless, "must say how a lost create is found again: set `identity` to Tagged"),
        (Uncalled, "with its parentheses"),
    ],
)
def test_driver_is_refused_where_it_is_declared(driver, message):
    with pytest.raises(TypeError, match=message):
        using(driver)


def test_controller_that_is_not_asynchronous_is_refused():
    def describe(widget, ctx):
        pass

    with pytest.raises(TypeError, match="describe must be `async def`"):
        controller(Widget)(describe)


def test_find_without_a_verdict_is_told_what_to_return(kube, run_controllers):
    start(kube, run_controllers, Undecided)
    wait_for_reason(kube, Widget, "w", "Failed", "returned NoneType, which is no verdict; return Present")


def test_blocking_call_is_named_with_its_line(kube, run_controllers):
    lines = []

    def warnings():
        return [entry for entry in logs if "blocking the event loop" in entry["event"]]

    class Blocking(Sound):
        async def find(self, at):
            for _ in range(30):
                if not warnings():
                    time.sleep(lines.append(sys._getframe().f_lineno) or 1)
            return Absent()

    with capture_logs() as logs:
        start(kube, run_controllers, Blocking)
        [warning] = eventually(warnings)
    assert warning["at"] == f"{__file__}:{lines[0]}"
    assert "at.blocking" in warning["event"]


def test_the_same_call_in_a_thread_is_not_reported(kube, run_controllers):
    class Threaded(Sound):
        async def find(self, at):
            return await at.blocking(time.sleep, 0.7)

    with capture_logs() as logs:
        start(kube, run_controllers, Threaded)
        wait_for_reason(kube, Widget, "w", "Failed")
    assert [entry for entry in logs if "blocking the event loop" in entry["event"]] == []


def test_model_that_cannot_be_a_crd_names_the_field():
    class Spec(Model):
        either: str | tuple[str, ...]

    @resource("mistakes.tenure.dev/v1")
    class Odd(Resource):
        spec: Spec

    with pytest.raises(Exception, match=r"either.*union"):
        crd_for(Odd.__kind__)
