"""The explorer catches each of five faults that reached production elsewhere, and clears their twins."""

import asyncio
import contextlib

import pytest
from aiohttp import web

from tenure import explorer
from tenure.explorer import Apply, Provider, Scenario, Wait
from tenure.kube.schema.crd import crd_for
from tests.explorer import plain
from tests.support.store import Store
from tests.support.widgets import Widget

POOL = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "pool"}}
WIDGET = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}


class Cloud(Store):
    """A balancer takes a moment to go, and until then its network is in use."""

    async def _handle(self, request):
        thing = self.things.get(request.path.rpartition("/")[2], {"name": ""})
        if request.method == "DELETE" and thing["name"] == "balancer":
            thing["state"] = "deleting"
            asyncio.get_running_loop().call_later(1, self.things.pop, thing["id"])
            return web.json_response(None)
        if thing["name"] == "network" and len(self.things) > 1:
            return web.Response(status=409, text="in use")
        return await super()._handle(request)


@contextlib.contextmanager
def cloud(namespace):
    with Cloud().serving() as store:
        yield Provider(url=store.url, resources=store.things.copy)


def scenario(reconcile, *, fixed, **options):
    return Scenario(
        subject=plain.subject(reconcile, fixed),
        crds=[crd_for(Widget.__kind__)],
        provider=cloud,
        steps=[
            Apply(POOL),
            Apply(WIDGET),
            Wait("Widget", "w", lambda widget: widget["status"]["id"] == "done"),
        ],
        **options,
    )


CASES = [
    (plain.skips_the_release, "deleted-first", "leak"),
    (plain.moves_on_while_a_delete_is_pending, "deleted", "leak"),
    (plain.sets_owners_only_at_creation, "restore", "unrepaired"),
    (plain.never_looks_again, "held", "stuck"),
    (plain.disowns_after_any_failed_create, "reply-lost", "leak"),
]
each_case = pytest.mark.parametrize(
    ("reconcile", "fault", "invariant"), CASES, ids=[c[0].__name__ for c in CASES]
)


@each_case
def test_fault_is_caught(control_plane, reconcile, fault, invariant):
    report = explorer.explore(
        scenario(reconcile, fixed=False, patience=2), faults=[fault], control_plane=control_plane
    )
    assert invariant in {violation.invariant for violation in report.violations}


@each_case
def test_fixed_twin_is_not_flagged(explore, reconcile, fault, invariant):
    assert explore(scenario(reconcile, fixed=True), faults=[fault]).plans > 0
