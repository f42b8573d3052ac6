"""The tests' Widget, for people's actions: one that grows by a slot, and one that is retained and remade."""

import contextlib

from tenure import controller
from tenure.explorer import (
    Apply,
    Change,
    CloningProvider,
    Controllers,
    Delete,
    LastEdit,
    Scenario,
    Upgrade,
    Wait,
)
from tests.support.store import Store
from tests.support.widgets import DRIVERS, Widget, WidgetStatus, site_of

LOGIN = """
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {url: $provider, token: token-of-acme}
"""
READY = Wait("Widget", "w")


def widget(**spec):
    return Apply(
        {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec}
    )


@contextlib.contextmanager
def store(namespace):
    def clone(id):
        store.add(**store.things[id] | {"name": "", "token": ""})

    with Store().serving() as store:
        store.add(size=5)
        yield CloningProvider(url=store.url, resources=store.things.copy, clone=clone)


def version(suffix=""):
    """A version with a suffix has renamed every slot."""

    @controller(Widget, drivers=list(DRIVERS.values()), policy=lambda widget: widget.spec.policy)
    async def describe(widget, ctx):
        spec = widget.spec
        for slot in spec.steps:
            if suffix:
                ctx.rename(slot, slot + suffix)
            await ctx.external(slot + suffix, DRIVERS[spec.identity], site_of(widget), spec.size)
        return WidgetStatus()

    return Controllers(describe, time_scale=0.02)


def scenario(*steps, **options):
    return Scenario(
        subject=Upgrade(version(), version("-v2")), provider=store, steps=[Apply(LOGIN), *steps], **options
    )


growing = scenario(
    widget(),
    READY,
    Change("Widget", "w", {"spec": {"steps": ["main", "extra"]}}),
    READY,
    LastEdit("Widget", "w", {"spec": {"policy": "retain"}}, retains=2),
)
# Deleting the first object early, or twice, would rightly retain another number of things.
made_again = scenario(
    widget(policy="retain"),
    READY,
    Delete("Widget", "w"),
    widget(),
    READY,
    retained=1,
    without=["name-reused", "deleted", "crash-delete", "deleted-first"],
)
