"""Taking any one guarantee out of the runtime gets caught."""

import contextlib

import pytest
from aiohttp import web

from tenure import explorer
from tenure.explorer import Apply, Controllers, Provider, Scenario, Wait
from tenure.lifecycle.external import decisions, entries, loop
from tenure.lifecycle.reconcile import status as statuses
from tenure.lifecycle.reconcile.children import making
from tenure.lifecycle.recovery import vanished
from tenure.lifecycle.running import runner
from tenure.sharding import disappearances
from tests.support.store import Store
from tests.support.widgets import widget_controller

MANIFESTS = """
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {url: $provider, token: token-of-acme}
---
apiVersion: widgets.tenure.dev/v1
kind: Widget
metadata: {name: w}
spec: {steps: [main, "child:c"]}
"""


class IgnoresFilters(Store):
    async def _handle(self, request):
        if (request.method, request.path) == ("GET", "/things"):
            return web.json_response(list(self.things.values()))
        return await super()._handle(request)


@contextlib.contextmanager
def store(namespace, *, without_url=False):
    with IgnoresFilters().serving() as store:
        store.add(size=5)
        where = {"variables": {"provider": store.url}} if without_url else {"url": store.url}
        yield Provider(resources=store.things.copy, **where)


def scenario(provider=store, **options):
    subject = Controllers(widget_controller(resync=4), time_scale=0.02)
    return Scenario(
        subject=subject, provider=provider, steps=[Apply(MANIFESTS), Wait("Widget", "w")], **options
    )


def record_last(patch):
    async def only_note(self, entry):
        self.put(entry)
        return entry

    patch(entries.Entries, "commit", only_note)


def take_an_error_for_absence(patch):
    run = loop.Loop.run

    async def whatever_happens(self):
        if self._task.aim != "remove":
            return await run(self)
        with contextlib.suppress(Exception):
            await run(self)
        return self._entries.drop(self.entry)

    patch(loop.Loop, "run", whatever_happens)


def go_idle(patch):
    next_wakeup = runner.next_wakeup

    def unless_deleting(result, *, deleting, **rest):
        return None if deleting else next_wakeup(result, deleting=deleting, **rest)

    patch(runner, "next_wakeup", unless_deleting)


def ask_for_no_proof(patch):
    next_step = decisions.next_step

    def all_is_ours(entry, request, seen, now):
        return next_step(entry, request, [type(f)(f.id, f.resource, marker=entry.marker) for f in seen], now)

    patch(decisions, "next_step", all_is_ours)


def never_repair(patch):
    patch(making, "_metadata_changes", lambda *_: {})


def always_write(patch):
    status_for = statuses._status_for
    patch(statuses, "_status_for", lambda *arguments: ({}, status_for(*arguments)[1]))


def take_leaving_a_shard_for_deletion(patch):
    async def believe_the_watch(self, last, dated):
        self._on_deleted(last)

    async def no(self, obj):
        return False

    patch(disappearances.Disappearances, "_explain", believe_the_watch)
    patch(vanished.Vanished, "_has_successor", no)


CASES = [
    (take_leaving_a_shard_for_deletion, "reassigned@1:all", "destroyed"),
    (record_last, "crash-delete@1:provider.POST.things", "leak"),
    (take_an_error_for_absence, "error-500@2:provider.DELETE.things.id", "leak"),
    (go_idle, "error-500@2:provider.DELETE.things.id", "stuck"),
    (ask_for_no_proof, "clean", "foreign"),
    (never_repair, "restore@1:owners", "unrepaired"),
    (always_write, "clean", "noisy"),
]


@pytest.mark.parametrize(("damage", "plan", "invariant"), CASES, ids=[case[0].__name__ for case in CASES])
def test_damaged_runtime_is_caught(control_plane, monkeypatch, damage, plan, invariant):
    damage(monkeypatch.setattr)
    report = explorer.explore(scenario(patience=2), replay=plan, control_plane=control_plane)
    assert (invariant, plan) in {(violation.invariant, violation.plan) for violation in report.violations}


def test_whole_runtime_passes_those_faults(explore):
    assert explore(scenario(), faults=["crash-delete", "error-500", "restore"]).plans >= 15


def test_whole_runtime_passes_a_move_to_another_shard_at_any_point(explore):
    assert explore(scenario(), faults=["reassigned"]).plans == 6


def test_provider_without_a_url_meets_its_faults_at_the_drivers_calls(control_plane, explore, monkeypatch):
    def without_url(**options):
        return scenario(lambda namespace: store(namespace, without_url=True), **options)

    assert explore(without_url(), faults=["crash-delete", "crash-during", "stale-read"]).plans == 7
    record_last(monkeypatch.setattr)
    report = explorer.explore(without_url(patience=2), faults=["crash-delete"], control_plane=control_plane)
    assert [(v.invariant, v.plan) for v in report.violations] == [
        ("leak", "crash-delete@1:provider.create.TaggedThings")
    ]
