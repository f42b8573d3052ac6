"""The tests' Widget, for people's actions: one that grows by a slot, and one that is retained and remade.

Its things hold data, as a driver's do by default, except in `growing_disposable`.
"""

import contextlib

from tenure import Adopt, controller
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
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of

LOGIN = """
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {url: $provider, token: token-of-acme}
"""
READY = Wait("Widget", "w")


class StatefulThings(TaggedThings):
    stateful = True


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


def version(suffix="", driver=StatefulThings):
    """A version with a suffix has renamed every slot."""

    @controller(Widget, drivers=[driver], policy=lambda widget: widget.spec.policy)
    async def describe(widget, ctx):
        spec, ids = widget.spec, []
        adopt = Adopt(spec.adopt) if spec.adopt else None
        for slot in spec.steps:
            if suffix:
                ctx.rename(slot, slot + suffix)
            thing = await ctx.external(slot + suffix, driver, site_of(widget), spec.size, adopt=adopt)
            ids.append(thing["id"])
        return WidgetStatus(id=ids[0])

    return Controllers(describe, time_scale=0.02)


def adopt_and_delete(widget):
    """The worst case: the second object has a person's permission to delete what it adopts."""
    return {
        "metadata": {"annotations": {"tenure.dev/deletion-policy": "delete"}},
        "spec": {"adopt": widget["status"]["id"], "steps": ["main"], "policy": "delete"},
    }


def scenario(*steps, driver=StatefulThings, **options):
    return Scenario(
        subject=Upgrade(version("", driver), version("-v2", driver)),
        provider=store,
        adoption={"Widget": adopt_and_delete},
        steps=[Apply(LOGIN), *steps],
        **options,
    )


GROWING = (
    widget(),
    READY,
    Change("Widget", "w", {"spec": {"steps": ["main", "extra"]}}),
    READY,
    LastEdit("Widget", "w", {"spec": {"policy": "retain"}}, retains=2),
)
growing = scenario(*GROWING)
growing_disposable = scenario(*GROWING, driver=TaggedThings)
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
