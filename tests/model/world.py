"""One object, its ledger, the tombstones and a provider, small enough to try every history of faults.

The real `reconcile` runs against this model. Each call that can go wrong asks `choose` what happens.
"""

import contextlib
import copy
import dataclasses
import functools
import math
import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import NamedTuple

from tenure import (
    Adopt,
    Context,
    Driver,
    Idempotent,
    Meta,
    Model,
    Named,
    Present,
    Refused,
    Resource,
    TenureError,
    Unfindable,
    Wait,
    controller,
    replace,
    resource,
)
from tenure.clusterctl import Clusterctl
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.listed import lookups_in
from tenure.lifecycle.ledger.annotation import LEDGER, parse_ledger
from tenure.lifecycle.ledger.tombstones import Place, Tombstone, name_for
from tenure.lifecycle.reconcile.flow import reconcile
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Listing, Memory
from tenure.lifecycle.state.replacements import Replacements
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.lifecycle.state.tasks import Tasks
from tenure.lifecycle.state.users import UserFinder

WINDOW = 10
TICK = timedelta(seconds=100)  # Longer than a call's deadline and its window together.
FINALIZER, GUARD = "tenure.dev/box", "in-use.tenure.dev/user_core"
NOTHING = "nothing"


class Violation(BaseException):
    pass


class Crash(BaseException):
    pass


class Spec(Model):
    wanted: bool = True
    policy: str = "delete"
    gate_open: bool = True


@resource("model.tenure.dev/v1")
class Box(Resource):
    spec: Spec = Spec()


class Site(Model):
    pass


class Thing(NamedTuple):
    id: str
    marker: str | None
    maker: str
    """`us`, `overdue` for a create of ours that outlasted its window, `clone` or `stranger`."""


class Request(NamedTuple):
    """A create or a mark that has yet to take effect."""

    marker: str
    token: str
    id: str | None = None
    overdue: bool = False


@dataclasses.dataclass(frozen=True)
class Setup:
    identity: object
    faults: frozenset
    budget: int = 3
    adopts: bool = False
    stateful: bool = False
    occupied: bool = False
    """Whether somebody has a resource of our name already."""

    @property
    def searchable(self):
        return getattr(self.identity, "searchable", not isinstance(self.identity, Unfindable))


@dataclasses.dataclass
class World:
    setup: Setup
    budget: int
    now: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    box: Box | None = Box(metadata=Meta(name="b", namespace="n", uid="1", resource_version="1"))  # noqa: RUF009
    edited: bool = False
    """Whether a person wrote the ledger last."""
    export: Box | None = None
    tombstones: tuple = ()
    things: tuple = ()
    before: tuple | None = None
    """What a stale read shows: the provider before our last create or mark, until its window ends."""
    requests: tuple = ()
    tokens: tuple = ()
    memory: Memory | None = None
    installation: str = "east"
    # What only the checks know.
    made: int = 0
    in_use: str | None = None
    retained: frozenset = frozenset()
    unanswered: int = 0
    unseen_loss: bool = False
    choose = None

    @classmethod
    def start(cls, setup):
        theirs = (Thing("theirs", None, "stranger"),) if setup.adopts or setup.occupied else ()
        world = cls(setup, setup.budget, things=theirs)
        world.restart()
        return world

    def fork(self):
        twin = copy.copy(self)
        twin.memory = memory = copy.copy(self.memory)
        if (effects := memory._effects) is not None:
            dicts = {name: dict(getattr(effects, name)) for name in ("replies", "unanswered", "deleted")}
            memory._effects = dataclasses.replace(effects, **dicts)
        return twin

    def key(self):
        """Equal for worlds that differ only in tokens, revisions and how long ago their windows ended."""
        memory, effects = self.memory, self.memory.effects
        text = repr((
            [box and (box.spec, box.deleting, box.metadata.uid, box.metadata.finalizers, _ledger(box))
             for box in (self.box, self.export)],
            memory.ledger, memory._opened, memory.ledger_edited, memory.history, effects.deleted,
            [(r.id, r.sent.at.isoformat(), r.sent.pending) for r in effects.replies.values()],
            [(u.token, u._ended.isoformat()) for u in effects.unanswered.values()],
            [name for name, _ in self.tombstones], self.things, self.before, self.requests, self.tokens,
            self.edited, memory.listing and memory.listing[1:],
            self.installation, self.in_use, sorted(self.retained), self.unanswered, self.unseen_loss,
        ))  # fmt: skip
        tokens, revisions = {}, sorted(set(_REVISION.findall(text)))
        text = _TOKEN.sub(lambda match: str(tokens.setdefault(match[0], len(tokens))), text)
        text = _REVISION.sub(lambda match: str(revisions.index(match[1])), text)
        return _TIME.sub(lambda match: _age(match[0], self.now), text)

    # The process.

    def restart(self):
        self.memory = Memory(("n", "b"), lambda key, cause: None)
        if self.box:
            self.memory.ledger_edited = self.edited
            self.memory.history = "edited" if self.edited and _ledger(self.box) else "new"
            if self.in_use and not _ledger(self.box):
                self.memory.history = "ready"
            self.store(self.box)

    def store(self, box):
        self.box = None if box.deleting and not box.metadata.finalizers else box
        self.memory.see(box.metadata, _ledger(box))

    def edit(self, **metadata):
        self.store(replace(self.box, metadata=replace(self.box.metadata, **metadata)))

    async def reconcile(self, choose):
        self.choose = choose
        _RUNNING[:] = [self]
        try:
            result = await reconcile(Scope(_services(self.setup), self.box, self.memory))
        except Crash:
            return self.restart()
        if result.error and not isinstance(result.error, TenureError | Gone):
            raise result.error
        if isinstance(
            result.error.__cause__ if result.error else None, AssertionError | TypeError | NameError
        ):
            raise result.error
        return None

    def list(self, things):
        """A listing is made, and anything may happen before the reconcile that uses it."""
        lookups, _ = lookups_in(_services(self.setup), self.box)
        found = {
            each.slot: Present(t.id, t, marker=t.marker)
            for each in lookups
            for t in things
            if t.id == each.id
        }
        if found:
            # It never grows too old, so that a slow run tries the same histories.
            self.memory.listing = Listing(math.inf, lookups, found)

    def fault(self, where, *possible):
        allowed = [fault for fault in possible if fault in self.setup.faults] if self.budget else []
        fault = self.choose(where, [NOTHING, *allowed]) if allowed else NOTHING
        self.budget -= fault != NOTHING
        return fault

    # The provider.

    def land(self, request):
        """The ID that the request comes to, or None if the provider refuses it."""
        identity, before = self.setup.identity, self.things
        named = [thing for thing in self.things if thing.maker != "clone"]
        if request.id:
            self.things = tuple(
                t._replace(marker=request.marker) if t.id == request.id else t for t in before
            )
            self.retained -= {request.id}
        elif isinstance(identity, Named) and named:
            return None
        elif isinstance(identity, Idempotent) and request.token in dict(self.tokens):
            return dict(self.tokens)[request.token]
        else:
            self.made += 1
            maker = "overdue" if request.overdue else "us"
            self.things += (Thing(f"id{self.made}", request.marker, maker),)
            if isinstance(identity, Idempotent):
                self.tokens += ((request.token, f"id{self.made}"),)
        if "stale read" in self.setup.faults and not request.overdue:
            self.before = before
        return request.id or self.things[-1].id

    def send(self, verb, request):
        entries = parse_ledger(_ledger(self.box)).entries if _ledger(self.box) else ()
        recorded = any(request.marker in (e.marker, getattr(e.state, "marker", None)) for e in entries)
        if not (recorded and FINALIZER in self.box.metadata.finalizers):
            raise Violation(f"guarantee 3: a {verb} was sent before it was recorded")
        self.check_holder(verb)
        late = ["late", "overdue"] if verb == "create" else ["late"]
        fault = self.fault(verb, "lost reply", "crash", *late)
        if fault in late:
            self.requests += (request._replace(overdue=fault == "overdue"),)
            raise TimeoutError
        id = self.land(request)
        if fault != NOTHING:
            raise Crash if fault == "crash" else TimeoutError
        return id

    def check_holder(self, verb):
        if self.installation != "east":
            raise Violation(f"guarantee 2: a copy in another installation sent a {verb}")

    def check_delete(self, thing):
        self.check_holder("delete")
        box, spec = self.box, self.box.spec
        if thing.id in self.retained:
            raise Violation(f"guarantee 1: {thing.id} was deleted after it had been retained")
        if spec.policy != "delete":
            raise Violation(f"guarantee 1: {thing.id} was deleted although the policy is {spec.policy}")
        if thing.maker == "stranger" and not thing.marker:
            raise Violation(f"guarantee 2: {thing.id} was deleted without being adopted")
        recorded = [entry.id for entry in parse_ledger(_ledger(box)).entries] if _ledger(box) else []
        is_double = not self.setup.stateful and self.unanswered and thing.id not in (self.in_use, *recorded)
        # A clone that appears just after an unanswered create cannot be told from its double, so
        # only a disposable one may go.
        if is_double and thing.maker in ("overdue", "us", "clone"):
            self.unanswered -= 1
        elif thing.maker == "clone":
            raise Violation(f"guarantee 1: somebody's copy {thing.id} was deleted")
        elif not box.deleting and (spec.wanted or self.setup.stateful):
            raise Violation(f"guarantee 1: {thing.id} was deleted while it was wanted")
        elif not spec.gate_open or GUARD in box.metadata.finalizers:
            raise Violation(f"guarantee 1: {thing.id} was deleted past its gate or its users")

    def check(self):
        if self.unseen_loss or self.installation != "east":
            return
        ours = [t for t in self.things if t.maker == "us" or (t.maker == "stranger" and t.marker)]
        coming = [r for r in self.requests if not r.overdue and r.token not in dict(self.tokens)]
        coming = [r for r in coming if not r.id or any(thing.id == r.id for thing in self.things)]
        buried = {stone.entry.marker for _, stone in self.tombstones if stone.why != "copy"}
        reported = {stone.entry.id for _, stone in self.tombstones}
        texts = [_ledger(self.box), self.memory.ledger] if self.box else []
        named = {entry.marker for text in texts if text for entry in parse_ledger(text).entries}
        for each in (*ours, *coming):
            if each.marker not in named | buried and each.id not in reported - {None}:
                raise Violation(f"guarantee 4: nothing records {each}")
        if len([thing for thing in ours if thing.marker not in buried]) > 1:
            raise Violation("the slot has two resources")


class Things(Driver[Site, None, Thing]):
    identity = None

    def __init__(self, setup):
        self.identity, self.stateful = setup.identity, setup.stateful

    async def find(self, at):
        [world] = _RUNNING
        things = world.things
        possible = ["stale read"] * (world.before is not None) + ["caught error"]
        fault = world.fault("find", *possible)
        if fault == "caught error":
            raise OSError("caught")
        if fault == "stale read":
            things = world.before
        shown = [t for t in things if t.id == at.id or (world.setup.searchable and t.marker == at.marker)]
        if isinstance(self.identity, Named):
            shown += [t for t in things if t.maker != "clone" and t not in shown]
        return [Present(thing.id, thing, marker=thing.marker) for thing in shown]

    async def create(self, at, want):
        [world] = _RUNNING
        world.unanswered += 1
        id = world.send("create", Request(at.marker, at.token))
        world.unanswered -= 1
        if id is None:
            raise Refused("the name is taken")
        return id

    async def mark(self, at, found):
        [world] = _RUNNING
        if found.maker == "clone":
            raise Violation(f"guarantee 2: somebody's copy {found.id} was marked")
        world.send("mark", Request(at.marker, "", found.id))

    async def delete(self, at, found):
        [world] = _RUNNING
        if thing := next((thing for thing in world.things if thing.id == found.id), None):
            world.check_delete(thing)
        fault = world.fault("delete", "lost reply", "crash")
        world.things = tuple(thing for thing in world.things if thing.id != found.id)
        if fault != NOTHING:
            raise Crash if fault == "crash" else TimeoutError


async def describe(box, ctx):
    [world] = _RUNNING
    with (
        contextlib.suppress(TenureError) if "caught error" in world.setup.faults else contextlib.nullcontext()
    ):
        if "caught error" in world.setup.faults:
            await ctx.consult("look", Things, Site(), Things(world.setup).find)
        if box.spec.wanted:
            adopt = Adopt("theirs") if world.setup.adopts else None
            thing = await ctx.external("main", Things, Site(), None, adopt=adopt)
            # A copy in another cluster only reads what its spec names, which takes no marker.
            if thing.maker == "clone" or not (thing.marker or world.installation == "west"):
                raise Violation(f"guarantee 2: {thing.id} is not ours, and was handed out")
            world.in_use = thing.id


async def gate(box, ctx):
    if not box.spec.gate_open:
        raise Wait("Closed", "the gate is closed")


class _Cluster:
    """Stands in for the cache and the tombstones."""

    async def patch(self, box, changes, *, status):
        [world] = _RUNNING
        fault = world.fault("ledger write", "crash", "failed write")
        if fault == "failed write":
            raise TenureError("the API server is down")
        meta = changes["metadata"]
        annotations = {
            k: v for k, v in {**box.metadata.annotations, **meta.get("annotations", {})}.items() if v
        }
        world.edit(annotations=annotations, finalizers=tuple(meta.get("finalizers", box.metadata.finalizers)))
        world.edited &= LEDGER not in meta.get("annotations", {})
        if fault == "crash":
            # It may have been about to send a create, and nobody can know that it did not.
            world.unanswered += (
                any(e.pending for e in parse_ledger(annotations[LEDGER]).entries) if annotations else 0
            )
            raise Crash
        return world.box

    async def read(self, kind, namespace, name):
        return _RUNNING[0].box

    async def whole(self, box):
        return box

    def informers(self):
        return []

    async def going_owner(self, meta, since):
        return None

    async def is_going(self, kind, since):
        return False

    async def write_loss(self, owner, uid, finalizer):
        pass

    async def at(self, place):
        return Place(dict(_RUNNING[0].tombstones))

    async def write(self, owner, entry, why, notes=None):
        [world] = _RUNNING
        name = name_for(entry, why)
        if name not in dict(world.tombstones):
            world.tombstones += (
                (name, Tombstone(version=1, owner=owner, why=why, at=world.now, entry=entry)),
            )
        if why == "retained":
            world.retained |= {thing.id for thing in world.things if thing.marker == entry.marker}
        if world.fault("tombstone write", "crash") == "crash":
            raise Crash
        return name


@functools.cache
def _services(setup):
    driver, cluster = Things(setup), _Cluster()
    options = {"gate": gate} if "gate closes" in setup.faults else {}

    async def installation():
        return _RUNNING[0].installation

    return Services(
        controller=controller(Box, drivers=[driver], policy=lambda box: box.spec.policy, **options)(describe),
        settings=Settings(successor_within=0),
        cache=cluster,
        recorder=SimpleNamespace(record=lambda *_, **__: None),
        guards=None,
        children={},
        drivers={driver.name: driver},
        backends=Backends(),
        installation=installation,
        cluster=installation,
        definitions=cluster,
        peers={},
        check_lease=lambda: None,
        aside=contextlib.nullcontext,
        tombstones=cluster,
        namespaces=SimpleNamespace(metadata=plain_namespace),
        now=lambda: _RUNNING[0].now,
        tasks=Tasks(print),
        calls=Calls,
        context=Context,
        mover=Clusterctl(),
        replacements=Replacements(),
        user_finder=_Alone(cluster, ()),
        lists=frozenset([driver.name] if "listing" in setup.faults else []),
    )


class _Alone(UserFinder):
    async def moved_from(self, obj, since, watch):
        return []


async def plain_namespace(name):
    return Meta(name=name)


def _ledger(box):
    return box.metadata.annotations.get(LEDGER)


@functools.lru_cache(maxsize=1024)
def _age(text, now):
    age = now - datetime.fromisoformat(text).replace(tzinfo=UTC)
    return "old" if age > timedelta(seconds=2 * WINDOW) else str(age.total_seconds())


_RUNNING = []
_TOKEN = re.compile(r"\b[0-9a-f]{32}\b")
_REVISION = re.compile(r'"revision":(\d+)')
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
