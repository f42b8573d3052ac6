"""A resource that Tenure keeps for want of proof is no leak, but only with a cause and a tombstone."""

import contextlib

import pytest
from aiohttp import web

from tenure import Tagged, explorer
from tenure.explorer import Apply, Do, Provider, Scenario
from tenure.explorer.faults.plans import Fault
from tenure.explorer.kubernetes.api_server import open_api_server
from tenure.explorer.kubernetes.cluster import Cluster
from tenure.explorer.running.kept import kept_in_doubt
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.lifecycle.ledger.states import Bound
from tenure.lifecycle.ledger.tombstones import Tombstones, write_tombstone
from tests.scenarios import widgets
from tests.support.store import Store


class HastyThings(widgets.StatefulThings):
    identity = Tagged(settles_within=1)


class SlowToIndex(Store):
    """No search shows the first thing until there is a second, so a lost reply makes a double."""

    async def _handle(self, request):
        if request.query.get("id") == "" and len(self.created) == 1:
            return web.json_response([])
        return await super()._handle(request)


DOUBLE = "reply-lost@1:provider.POST.things"
# The controller dies before it has put the ledger back, and its successor finds the thing by the marker.
LOST_LEDGER = "replaced@2:Widget.w+crash-before@2.0:PATCH.widgets.w"


@pytest.mark.parametrize(
    ("plan", "store", "unreported"),
    [(DOUBLE, SlowToIndex, {"duplicate", "leak"}), (LOST_LEDGER, Store, {"leak"})],
    ids=["double", "lost ledger"],
)
def test_kept_resource_is_a_note_with_its_tombstone_and_a_violation_without(
    control_plane, monkeypatch, plan, store, unreported
):
    @contextlib.contextmanager
    def provider(namespace):
        with store().serving() as serving:
            yield Provider(url=serving.url, resources=serving.things.copy)

    def run(patience):
        # The second stage is idle, so that the controller's first write in it is the repair.
        steps = [Apply(widgets.LOGIN), widgets.widget(), widgets.READY, Do(len), widgets.READY]
        subject = widgets.version(driver=HastyThings)
        scenario = Scenario(subject=subject, provider=provider, steps=steps, patience=patience)
        report = explorer.explore(scenario, replay=plan, control_plane=control_plane)
        assert (report.plans, report.not_fired) == (1, [])
        return report

    async def say_nothing(*_):
        return ""

    report = run(patience=6)
    assert report.violations == [], report
    assert "left a tombstone: thing-00" in report.notes[0]
    monkeypatch.setattr(Tombstones, "write", say_nothing)
    assert {violation.invariant for violation in run(patience=2).violations} == unreported


async def test_tombstone_excuses_only_what_the_fault_explains(control_plane):
    async def tombstone(id, why, origin, of=None):
        owner = Ref("widgets.tenure.dev", "Widget", of or cluster.namespace, id)
        marker, state = str(derive_marker("here", owner, "main", 0)), Bound(id=id, origin=origin)
        entry = Entry(slot="main", driver="Things", site={}, marker=marker, policy="delete", state=state)
        await write_tombstone(server.client, owner, entry, why)

    async def excused(*faults):
        fired = [Fault(kind, 1, "all") for kind in faults]
        return await kept_in_doubt(cluster, fired, ids, set(ids) - {"meant-to-stay"})

    async with open_api_server(control_plane) as server:
        cluster = Cluster(server)
        await tombstone("double", "copy", "created")
        await tombstone("found", "retained", "recognised")
        await tombstone("meant-to-stay", "retained", "recognised")
        await tombstone("made", "retained", "created")
        await tombstone("adopted", "retained", "adopted")
        await tombstone("not-taken-back", "uninstalled", "recognised")
        await tombstone("elsewhere", "copy", "created", of=Cluster(server).namespace)
        ids = [
            "ports/double",
            "found",
            "meant-to-stay",
            "made",
            "adopted",
            "not-taken-back",
            "elsewhere",
            "x",
        ]
        assert await excused("replaced") == await excused("old-export") == ["found", "ports/double"]
        assert await excused("reply-lost") == ["ports/double"]
        assert await excused("crd-deleted", "rolled-back", "second-adopter", "restore") == []
