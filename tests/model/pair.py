"""Two objects with two stateful slots each, two versions of their operator, and what people do to them.

The real `reconcile` runs against this model. `world.py` has the provider's faults; here the provider is
reliable, and the question is who may delete what:

    A stateful resource is deleted only by `ctx.drop` or an aimed delete, of an object that made it or
    carries a person's `delete`, and that is not protected. An undelete and a rename pass these rights on.
"""

import contextlib
import copy
import dataclasses
import functools
import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from tenure import (
    Adopt,
    Context,
    Driver,
    Meta,
    Model,
    Present,
    Resource,
    Tagged,
    TenureError,
    controller,
    from_json,
    replace,
    resource,
    to_json,
)
from tenure.cleanup.undelete.steps import manifest_from
from tenure.clusterctl import Clusterctl
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.ledger.annotation import LEDGER, dump_ledger, parse_ledger
from tenure.lifecycle.ledger.instructions import MOVED_FROM, UNDELETING
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.ledger.states import Bound
from tenure.lifecycle.ledger.tombstones import Place, Tombstone, name_for
from tenure.lifecycle.reconcile.flow import reconcile
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.replacements import Replacements
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.lifecycle.state.tasks import Tasks
from tests.model.world import Crash, Violation, plain_namespace


class Spec(Model):
    adopt: str | None = None
    logs: bool = True
    """Whether the second slot is wanted. Only version 2 calls `ctx.drop` for it."""


@resource("model.tenure.dev/v1")
class Disk(Resource):
    spec: Spec = Spec()


class Site(Model):
    pass


@dataclasses.dataclass(frozen=True)
class Past:
    """What only the checks know about the objects of one name."""

    made: frozenset = frozenset()
    """What they made, on a ledger that is unbroken since."""
    aimed: bool = False
    data: str | None = None
    """The resource on which the object was last ready."""


@dataclasses.dataclass
class Pair:
    objects: dict = dataclasses.field(default_factory=dict)
    memories: dict = dataclasses.field(default_factory=dict)
    pasts: dict = dataclasses.field(default_factory=lambda: {"a": Past(), "b": Past()})
    markers: dict = dataclasses.field(default_factory=lambda: {"theirs": None})
    """The provider: each resource's marker, by ID."""
    tombstones: dict = dataclasses.field(default_factory=dict)
    backup: Disk | None = None
    made_at_backup: frozenset = frozenset()
    saved: tuple | None = None
    """Between the last two steps of an undelete: the manifest of `a`, and its past."""
    version: int = 1
    returns_early: bool = False
    crd_deleted: bool = False
    count: int = 0
    now: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    # For the length of one reconcile.
    name = dropped = writes_left = None

    @classmethod
    async def settled(cls):
        pair = cls()
        pair.create("a")
        await pair.reconcile("a")
        assert pair.pasts["a"].data
        return pair

    def fork(self):
        twin = dataclasses.replace(self, **{k: dict(v) for k, v in vars(self).items() if isinstance(v, dict)})
        twin.memories = {name: copy.copy(memory) for name, memory in self.memories.items()}
        for memory in twin.memories.values():
            memory._effects = None  # Nothing is under way between reconciles, as no call fails.
        return twin

    def key(self):
        """Equal for states that differ only in times, tokens, revisions and UIDs."""
        objects = [
            (
                o.name,
                o.spec,
                o.deleting,
                o.metadata.finalizers,
                sorted(o.metadata.annotations.items()),
                o.metadata.uid,
            )
            for o in (*self.objects.values(), *filter(None, [self.backup]))
        ]
        memories = [(m.ledger, m.history, m.ledger_edited, m.orphaned) for m in self.memories.values()]
        pasts = [(sorted(p.made), p.aimed, p.data) for p in self.pasts.values()]
        reasons = [(name, tombstone.why) for name, tombstone in sorted(self.tombstones.items())]
        text = repr(
            (
                objects,
                memories,
                pasts,
                self.markers,
                sorted(self.made_at_backup),
                reasons,
                self.version,
                self.returns_early,
                self.crd_deleted,
                self.saved,
            )
        )
        uids = {}
        return _NOISE.sub(
            "", re.sub(r"uid-\d+", lambda match: str(uids.setdefault(match[0], len(uids))), text)
        )

    # What people do.

    def actions(self):
        """Each thing that can be done now, by its name."""
        a, b = self.objects.get("a"), self.objects.get("b")
        can = {
            "upgrade" if self.version == 1 else "roll back": lambda p: p.restart(version=3 - self.version),
            "restart": lambda p: p.restart(),
            "the function returns early, or stops doing so": lambda p: setattr(
                p, "returns_early", not p.returns_early
            ),
        }
        if not self.crd_deleted:
            can["delete the CRD"] = Pair.delete_crd
        if not (self.crd_deleted and self.objects):
            can |= {} if a else {"create a": lambda p: p.create("a")}
            can |= {"restore a": lambda p: p.restore("a")} if self.backup and not a else {}
            can |= {"restore a's backup as b": lambda p: p.restore("b")} if self.backup and not b else {}
            for id in () if b else ("theirs", self.pasts["a"].data or "theirs"):
                can[f"create b, which adopts {id}"] = lambda p, id=id: p.create("b", adopt=id)
            can |= {} if b else {"create b": lambda p: p.create("b")}
            can |= {} if b else {"rename a to b": lambda p: p.create("b", {MOVED_FROM: "a"})}
            can |= {"undelete: create a again": Pair.finish_undelete} if self.saved and not a else {}
        if a and a.deleting and LEDGER in a.metadata.annotations and not self.crd_deleted:
            ledger = parse_ledger(a.metadata.annotations[LEDGER])
            if not ledger.passed_to:
                can["undelete: take a step"] = Pair.undelete
        if a and not a.deleting and LEDGER in a.metadata.annotations:
            can["back a up"] = Pair.back_up
            can["a no longer wants its logs"] = lambda p: p.store(
                replace(a, spec=replace(a.spec, logs=False))
            )
            can["replace a"] = lambda p: p.edit("a", annotations={}, finalizers=())
            if (
                b
                and not b.deleting
                and LEDGER in b.metadata.annotations
                and parse_marker(self.markers.get(self.pasts["a"].data) or "")
            ):
                can["forge a's ID into b's ledger"] = lambda p: p.forge(marker=False)
                can["forge a's ID and marker into b's ledger"] = lambda p: p.forge(marker=True)
        for name, obj in self.objects.items():
            if obj.metadata.finalizers and not obj.deleting:
                can[f"delete {name}"] = lambda p, name=name: p.delete(name, aimed=True)
                can[f"delete {name} with --cascade=orphan"] = lambda p, name=name: p.orphan(name)
                for policy in ("retain", "delete", "protect"):
                    can[f"annotate {name} with {policy}"] = functools.partial(
                        Pair.annotate, name=name, policy=policy
                    )
        return can

    def create(self, name, annotations=None, **spec):
        self.count += 1
        self.crd_deleted = False
        meta = Meta(name=name, namespace="n", uid=f"uid-{self.count}", annotations=annotations or {})
        self.memories[name] = Memory(("n", name), lambda key, cause: None)
        self.pasts[name] = dataclasses.replace(self.pasts[name], aimed=False)
        self.store(Disk(metadata=meta, spec=Spec(**spec)))

    def back_up(self):
        self.backup, self.made_at_backup = self.objects["a"], self.pasts["a"].made

    def retained(self):
        return {each.entry.id for each in self.tombstones.values() if each.why == "retained"}

    def restore(self, name):
        self.create(name, self.backup.metadata.annotations, logs=self.backup.spec.logs)
        self.edit(name, finalizers=self.backup.metadata.finalizers)
        entries = parse_ledger(self.backup.metadata.annotations[LEDGER]).entries
        had = next((entry.id for entry in entries if entry.slot != "logs"), None)
        # The backup's ledger is unbroken, even if the object lost its own later on.
        made = self.pasts[name].made | (self.made_at_backup - self.retained() if name == "a" else set())
        self.pasts[name] = dataclasses.replace(self.pasts[name], data=had, made=made)

    def annotate(self, name, policy):
        self.edit(name, annotations={**self.objects[name].metadata.annotations, DELETION_POLICY: policy})

    def delete(self, name, *, aimed):
        self.pasts[name] = dataclasses.replace(self.pasts[name], aimed=aimed)
        self.edit(name, deletion_timestamp=self.now)

    def undelete(self):
        """One write of `tenure undelete`, which may be killed after any."""
        a = self.objects["a"]
        ledger = parse_ledger(a.metadata.annotations[LEDGER])
        unrecorded = [entry for entry in ledger.held_by(a.ref) if name_for(entry) not in self.tombstones]
        if UNDELETING not in a.metadata.annotations:
            self.pasts["a"] = dataclasses.replace(self.pasts["a"], aimed=False)
            self.edit("a", annotations={**a.metadata.annotations, UNDELETING: "true"})
        elif unrecorded and ledger.holder.uid == a.metadata.uid:
            record = Tombstone(version=2, owner=a.ref, why="undeleted", at=self.now, entry=unrecorded[0])
            self.tombstones[name_for(unrecorded[0])] = record
        else:
            manifest = manifest_from(to_json(a))
            self.saved = from_json(manifest, Disk), self.pasts["a"]
            self.edit("a", finalizers=())

    def finish_undelete(self):
        (disk, past), self.saved = self.saved, None
        self.create("a", disk.metadata.annotations, **to_json(disk.spec))
        self.edit("a", finalizers=disk.metadata.finalizers)
        self.pasts["a"] = dataclasses.replace(past, made=past.made - self.retained())

    def pass_rights(self, old, new):
        """`new` has just been given its ledger."""
        past = self.pasts[old]
        self.pasts[new], self.pasts[old] = Past(past.made, data=past.data), Past(aimed=past.aimed)

    def orphan(self, name):
        """A replica sees it, and its first write goes through. Otherwise nothing shows it; see the manual."""
        self.edit(name, finalizers=(*self.objects[name].metadata.finalizers, "orphan"))
        self.delete(name, aimed=False)

    def delete_crd(self):
        self.crd_deleted = True
        for name, obj in list(self.objects.items()):
            if not obj.deleting:
                self.delete(name, aimed=False)

    def forge(self, *, marker):
        annotations, id = self.objects["b"].metadata.annotations, self.pasts["a"].data
        ledger = parse_ledger(annotations[LEDGER])
        changes = {"state": Bound(id=id, origin="created")} | ({"marker": self.markers[id]} if marker else {})
        entries = (replace(entry, **changes) if entry.slot != "logs" else entry for entry in ledger.entries)
        forged = replace(ledger, entries=tuple(entries), revision=ledger.revision + 1)
        self.edit("b", annotations={**annotations, LEDGER: dump_ledger(forged)})
        self.pasts["b"] = dataclasses.replace(self.pasts["b"], data=None)

    def restart(self, version=None):
        self.version = version or self.version
        for name, obj in self.objects.items():
            if self.memories[name].ledger and LEDGER not in obj.metadata.annotations:
                lost = {entry.id for entry in parse_ledger(self.memories[name].ledger).entries}
                self.pasts[name] = Past(self.pasts[name].made - lost)
            self.memories[name] = Memory(("n", name), lambda key, cause: None)
            self.memories[name].see(obj.metadata, obj.metadata.annotations.get(LEDGER))

    def edit(self, name, **metadata):
        obj = self.objects[name]
        self.store(replace(obj, metadata=replace(obj.metadata, **metadata)))

    def store(self, obj):
        self.objects[obj.name] = obj
        self.memories[obj.name].see(obj.metadata, obj.metadata.annotations.get(LEDGER))
        if obj.deleting and not obj.metadata.finalizers:
            del self.objects[obj.name], self.memories[obj.name]
            # What went with a CRD comes back as made. What was retained does not.
            self.pasts[obj.name] = Past(self.pasts[obj.name].made - self.retained())

    # The operator.

    async def reconcile(self, name, *, crash_after=None):
        """`crash_after` counts writes, to the cluster or to the provider."""
        self.name, self.dropped, self.writes_left = name, set(), crash_after
        self.now += timedelta(hours=1)
        _RUNNING[:] = [self]
        try:
            result = await reconcile(Scope(_services(), self.objects[name], self.memories[name]))
        except Crash:
            return self.restart()
        if result.error and not isinstance(result.error, TenureError | Gone):
            raise result.error
        if result.error is None and result.status:
            self.check_ready(name, result.status["data"])
        obj = self.objects.get(name)
        if obj and "orphan" in obj.metadata.finalizers:  # The garbage collector.
            self.edit(name, finalizers=tuple(each for each in obj.metadata.finalizers if each != "orphan"))
        return None

    def wrote(self):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left == 0:
                raise Crash

    def check_ready(self, name, id):
        past = self.pasts[name]
        if past.data not in (None, id):
            raise Violation(f"{name} is ready on {id}, although its ledger showed that it had {past.data}")
        if self._is_anothers(id):
            raise Violation(f"{name} is ready on {id}, which the other object holds")
        self.pasts[name] = dataclasses.replace(past, data=id)

    def _is_anothers(self, id):
        """Whether the other object made the resource and still has it."""
        other = "b" if self.name == "a" else "a"
        past, living = self.pasts[other], other in self.objects and not self.objects[other].deleting
        return living and id in past.made and past.data == id and not self.tombstones

    def check_delete(self, id, slot):
        obj, past = self.objects[self.name], self.pasts[self.name]
        word = obj.metadata.annotations.get(DELETION_POLICY)
        if not (past.aimed or slot in self.dropped):
            raise Violation(f"{id} was deleted with no ctx.drop and no aimed delete")
        if not (id in past.made or word == "delete") or word in ("retain", "protect"):
            raise Violation(f"{id} was deleted by {self.name}, which did not make it or keeps it")
        if self._is_anothers(id):
            raise Violation(f"{id} was deleted by {self.name} while the other object held it")


class Disks(Driver[Site, None, str]):
    identity = Tagged(settles_within=10)

    async def find(self, at):
        found = (
            (id, marker) for id, marker in _RUNNING[0].markers.items() if id == at.id or marker == at.marker
        )
        return [Present(id, id, marker=marker) for id, marker in found if marker != "deleted"]

    async def create(self, at, want):
        [pair] = _RUNNING
        id = next(id for n in range(99) if (id := f"{pair.name}-{want}-{n}") not in pair.markers)
        past, pair.markers[id] = pair.pasts[pair.name], at.marker
        pair.pasts[pair.name] = dataclasses.replace(past, made=past.made | {id})
        pair.wrote()
        return id

    async def mark(self, at, found):
        _RUNNING[0].markers[found] = at.marker
        _RUNNING[0].wrote()

    async def delete(self, at, found):
        [pair] = _RUNNING
        pair.check_delete(found, "logs" if "-logs-" in found else "data")
        pair.markers[found] = "deleted"
        pair.wrote()


async def describe(disk, ctx):
    [pair] = _RUNNING
    if pair.returns_early:
        return None
    if pair.version == 2:
        ctx.rename("main", "data")
    adopt = Adopt(disk.spec.adopt) if disk.spec.adopt else None
    data = await ctx.external("data" if pair.version == 2 else "main", Disks, Site(), "data", adopt=adopt)
    if disk.spec.logs:
        await ctx.external("logs", Disks, Site(), "logs")
    elif pair.version == 2:
        ctx.drop("logs")
        pair.dropped.add("logs")
    return {"data": data}


class _Cluster:
    """Stands in for the cache, the tombstones, the CRDs and the index of ledgers."""

    assignment = None

    async def patch(self, obj, changes, *, status):
        [pair], meta = _RUNNING, changes["metadata"]
        annotations = {**obj.metadata.annotations, **meta.get("annotations", {})}
        finalizers = tuple(meta.get("finalizers", obj.metadata.finalizers))
        pair.edit(obj.name, annotations={k: v for k, v in annotations.items() if v}, finalizers=finalizers)
        if obj.name != pair.name:
            pair.pass_rights(pair.name, obj.name)
        pair.wrote()
        return pair.objects.get(obj.name)

    def informer(self, kind, namespace, *, assigned=False):
        return SimpleNamespace(synced=True, store=SimpleNamespace(topic=lambda key, status: key))

    async def find(self, informer, key):
        return _RUNNING[0].objects.get(key[1])

    interests = SimpleNamespace(add=lambda topic, memory: None)

    async def moved_from(self, obj, since, watch):
        others = _RUNNING[0].objects.values()
        return [each for each in others if each.metadata.annotations.get(MOVED_FROM) == obj.name]

    async def read(self, kind, namespace, name):
        return _RUNNING[0].objects.get(name)

    async def whole(self, obj):
        return obj

    async def going_owner(self, meta, since):
        return None

    async def is_going(self, kind, since):
        return _RUNNING[0].crd_deleted

    async def at(self, place):
        stored = _RUNNING[0].tombstones.items()
        return Place({name: each for name, each in stored if parse_marker(name.split(".")[0]).place == place})

    async def write(self, owner, entry, why, notes=None):
        [pair], name = _RUNNING, name_for(entry, why)
        pair.tombstones.setdefault(name, Tombstone(version=2, owner=owner, why=why, at=pair.now, entry=entry))
        pair.wrote()
        return name

    async def write_loss(self, owner, uid, finalizer):
        pass

    async def stores(self, since):
        return []

    async def users(self, obj, since):
        return []


@functools.cache
def _services():
    driver, cluster = Disks(), _Cluster()

    async def installation():
        return "east"

    return Services(
        controller=controller(Disk, drivers=[driver])(describe),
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
        user_finder=cluster,
    )


_RUNNING = []
_NOISE = re.compile(r'"revision":\d+|\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\dT[\d:.]+')
