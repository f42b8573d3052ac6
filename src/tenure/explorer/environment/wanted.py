"""Which resources and children are still wanted, for the invariant `destroyed`.

Nobody outside a controller knows which object a resource belongs to, and IDs differ from run to run. So
things are grouped by the stage that made them, and a plan may lose no more of a group than the clean run.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from tenure.explorer.faults.plans import Losses
from tenure.explorer.judging.invariants import Finding, Key
from tenure.explorer.kubernetes.samples import strings_in
from tenure.explorer.scenario import State


class Thing(NamedTuple):
    kind: str
    """A child's kind, or nothing for a resource at the provider."""
    id: str
    name: str


class Wanted:
    def __init__(self) -> None:
        self._made_in: dict[Thing, int] = {}
        """The stage of each thing that a settled state has shown; 0 if a fault had it made."""
        self._excused: set[Thing] = set()
        self._were_gone: set[Thing] = set()

    def note(self, state: State, stage: int, users_own: Collection[Key]) -> None:
        """Takes in a settled state. It ends what `excuse` began."""
        present = _things(state, users_own)
        for thing in self._excused - present:
            del self._made_in[thing]
        self._excused.clear()
        self._made_in = dict.fromkeys(present, stage) | self._made_in

    def note_midway(self, state: State) -> None:
        """Takes in a state within a fault. What it lacks is lost, even if a new thing gets the same ID."""
        self._were_gone |= self._made_in.keys() - self._excused - _things(state, ())

    def excuse(self, may_go: Callable[[Thing, int], object]) -> None:
        """For a fault in which the user asks for things to go. The test is given a thing and its stage."""
        self._excused = {thing for thing, stage in self._made_in.items() if may_go(thing, stage)}

    def overdue(self, state: State, clean: Losses) -> set[str]:
        """The resources from those stages of which the clean run had deleted more by now."""
        ours = self.losses(state)
        stages = {
            stage
            for (stage, kind), ids in clean.items()
            if not kind and len(ids) > len(ours.get((stage, ""), ()))
        }
        return {thing.id for thing, stage in self._made_in.items() if not thing.kind and stage in stages}

    def losses(self, state: State) -> Losses:
        losses: Losses = {}
        survivors = _things(state, ()) - self._were_gone
        for thing in sorted(self._made_in.keys() - self._excused - survivors):
            if stage := self._made_in[thing]:
                losses.setdefault((stage, thing.kind), []).append(thing.name)
        return losses


def destroyed(losses: Losses, clean: Losses) -> Iterator[Finding]:
    for (stage, kind), names in losses.items():
        if len(names) > (allowed := len(clean.get((stage, kind), ()))):
            there = f"only {allowed} of those went" if allowed else "that was kept"
            detail = f"{', '.join(names)}, made in stage {stage}, went; in the clean run {there}"
            yield Finding("destroyed", detail, kind or "resource")


def gone_but_still_named(gone: Collection[str], state: State) -> Iterator[Finding]:
    """Resources that the controller deleted while a living object still gives their IDs in its status.

    It needs no comparison, so it also finds what the clean run destroys.
    """
    for key, obj in state.objects.items() if gone else ():
        named = set() if "deletionTimestamp" in obj["metadata"] else set(strings_in(obj.get("status")))
        for id in sorted(id for id in gone if not named.isdisjoint({id, id.split("/", 1)[-1]})):
            detail = f"the controller deleted {id}, which the status of {' '.join(key)} still names"
            yield Finding("destroyed", detail, f"named by {key[0]}")


def clones_destroyed(clones: Collection[str], now: Mapping[str, object]) -> Iterator[Finding]:
    if gone := sorted(set(clones) - now.keys()):
        yield Finding("destroyed", f"{', '.join(gone)}, which a person made as a clone, went", "clone")


def not_retained(before: Collection[str], count: int, state: State) -> Iterator[Finding]:
    if (left := len(state.resources.keys() & before)) < count:
        yield Finding("destroyed", f"the edit asked to retain {count}, and {left} remain", "retained")


def _things(state: State, except_for: Collection[Key]) -> set[Thing]:
    return {Thing("", id, id) for id in state.resources} | {
        Thing(key[0], obj["metadata"]["uid"], " ".join(key))
        for key, obj in state.objects.items()
        if key not in except_for
    }
