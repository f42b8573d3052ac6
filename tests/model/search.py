"""Breadth-first search over every history of a `World`, so that a counterexample is a shortest one."""

import collections

from tenure import replace
from tenure.lifecycle.ledger.annotation import parse_ledger
from tests.model.world import GUARD, LEDGER, NOTHING, TICK, Thing, Violation, World


class Counterexample(AssertionError):
    pass


async def search(setup):
    """Returns how many states there are, or raises a Counterexample."""
    start = World.start(setup)
    queue, budgets = collections.deque([(start, ())]), {start.key(): start.budget}
    while queue:
        world, history = queue.popleft()
        async for step, after, violation in _successors(world):
            if violation:
                lines = [f"{number}. {line}" for number, line in enumerate((*history, step), 1)]
                raise Counterexample("\n".join([f"{violation}, with {setup.identity}, after:", *lines]))
            # With fewer faults left, a state can do nothing that it could not do with more.
            if budgets.get(key := after.key(), -1) < after.budget:
                budgets[key] = after.budget
                if after.box:
                    queue.append((after, (*history, step)))
    return len(budgets)


async def _successors(world):
    for name, cost, act in _events(world):
        if not cost or (world.budget and name in world.setup.faults):
            after = world.fork()
            after.budget -= cost
            act(after)
            yield name, after, _checked(after)
    scripts = [()]
    while scripts:
        script, after, faults, taken = scripts.pop(), world.fork(), [], []

        def choose(where, options, script=script, faults=faults, taken=taken):
            if len(taken) >= len(script):
                scripts.extend((*taken, option) for option in options[1:])
            taken.append(script[len(taken)] if len(taken) < len(script) else NOTHING)
            faults += [f"{taken[-1]} at a {where}"] * (taken[-1] != NOTHING)
            return taken[-1]

        try:
            await after.reconcile(choose)
            violation = _checked(after)
        except Violation as error:
            violation = error
        yield ", ".join(["reconcile", *faults]), after, violation


def _checked(world):
    try:
        world.check()
    except Violation as error:
        return error
    return None


def _events(world):
    """What people, time and the provider can do between two reconciles, and whether it counts as a fault."""
    box, ledger = world.box, world.box.metadata.annotations.get(LEDGER)
    spec, guarded = box.spec, GUARD in box.metadata.finalizers
    # Otherwise the finalizer is still missing, and a delete would skip teardown as by force.
    if not box.deleting and (box.metadata.finalizers or not world.memory.ledger):
        yield "delete", 0, lambda w: w.edit(deletion_timestamp=w.now)
    if spec.wanted and not box.deleting:
        yield "the slot is dropped", 1, lambda w: _change(w, wanted=False)
    yield "the window passes", 0, _tick
    for request in world.requests:
        yield "a late request lands", 0, lambda w, request=request: _land(w, request)
    yield "crash", 1, _crash
    yield "listing", 1, lambda w: w.list(w.things)
    if world.before:
        yield "listing", 1, lambda w: w.list(w.before)
    yield "policy change", 1, lambda w: _change(w, policy="retain" if spec.policy == "delete" else "delete")
    if (original := next((t for t in world.things if t.marker and t.maker != "clone"), None)) and ledger:
        yield "clone", 1, lambda w: _clone(w, original)
        yield "the resource is deleted by hand", 1, lambda w: _vanish(w, original)
    if ledger and not box.deleting and world.installation == "east":
        yield "replace", 1, lambda w: _put_back(w, None)
        if not world.export:
            yield "export", 1, lambda w: setattr(w, "export", box)
        if parse_ledger(ledger).entries:
            yield "copy", 1, _copy
            yield "restore", 1, _restore
    if world.export and not box.deleting:
        yield "the export is put back", 0, lambda w: _put_back(w, w.export)
    if spec.gate_open:
        yield "gate closes", 1, lambda w: _change(w, gate_open=False)
    if not (guarded or box.deleting):
        yield "user", 1, lambda w: w.edit(finalizers=(*box.metadata.finalizers, GUARD))


def _change(world, **spec):
    world.store(replace(world.box, spec=replace(world.box.spec, **spec)))


def _tick(world):
    """A request takes effect within its window or never, unless it is overdue."""
    world.now += TICK
    world.before, world.requests = None, tuple(request for request in world.requests if request.overdue)


def _land(world, request):
    world.requests = tuple(other for other in world.requests if other is not request)
    world.land(request)


def _crash(world):
    world.unseen_loss |= world.memory.ledger != world.box.metadata.annotations.get(LEDGER)
    world.restart()


def _clone(world, original):
    # Its ID sorts first, which tempts a decision that takes the first of several.
    world.things += (
        Thing(f"clone{sum(t.maker == 'clone' for t in world.things)}", original.marker, "clone"),
    )


def _vanish(world, thing):
    world.things = tuple(other for other in world.things if other is not thing)


def _restore(world):
    """From a backup, which has no status."""
    world.edit(uid="2")
    world.restart()


def _put_back(world, export):
    meta = export.metadata if export else replace(world.box.metadata, annotations={}, finalizers=())
    world.edited = bool(export) and meta.annotations != world.box.metadata.annotations
    world.store(replace(export or world.box, metadata=meta))
    world.export = None if export else world.export


def _copy(world):
    """The rest of the history plays in a second cluster, which must leave the first one's resources alone."""
    world.installation, world.tombstones, world.export, world.edited = "west", (), None, False
    world.edit(uid="2")
    world.restart()
