"""Faults, their IDs, and the plans that a clean run gives rise to."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from tenure.explorer.judging.invariants import Finding
from tenure.explorer.scenario import Object, Scenario, Stage, State, Upgrade, adoption_of, stages_of
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import is_builtin
from tenure.lifecycle.ledger.annotation import ledgers_in
from tenure.lifecycle.ledger.policies import GUARD_PREFIX

AT_A_CALL = {
    "crash-before": "the controller is killed before this request arrives",
    "crash-after": "the controller is killed before it gets the reply",
    "crash-during": "the controller is killed, and this request lands after its restart",
    "crash-delete": "the controller is killed before it gets the reply, and the object is deleted meanwhile",
    "reply-lost": "the request takes effect and its reply is lost",
    "late": "the connection breaks, and the request lands later",
    "error-409": "the answer is 409",
    "error-429": "the answer is 429",
    "error-500": "the answer is 500",
    "outage": "the answer is 500, and stays so for a while",
    "stale-read": "reads do not show this change for a while",
    "deleted": "the object is deleted while this request is on its way",
    "reassigned": "every object goes to another shard",
}
AT_A_WATCH = {
    "watch-delay": "the watch runs late",
    "watch-gone": "the watch loses events and ends with 410",
}
AFTER_A_STAGE = {
    "deleted-first": "it is deleted before everything else",
    "held": "a foreign finalizer has held it until now",
    "name-reused": "it is deleted and made again",
    "restore": "every object is restored with a new UID and without",
}
BY_PEOPLE = {
    "replaced": "it is replaced with its manifest, which drops annotations and finalizers",
    "old-export": "an earlier export of it is put back",
    "copied": "every object is restored into a second cluster, runs there, and is deleted there",
    "cloned": "cloned at the provider, marker included",
    "edit-then-delete": "it is edited and deleted before any reconcile",
    "upgraded": "the controller is upgraded",
    "rolled-back": "the controller is upgraded, and then rolled back",
    "second-adopter": "another object asks to adopt its resource, and is then deleted",
    "crd-deleted": "deleted, then installed again, and the same manifests are applied",
    "undeleted": "it is protected and deleted; `tenure undelete` is killed midway, and run again",
    "renamed": "it is renamed with `moved-from`, the controller is killed midway, and it is renamed back",
}
NEEDS = {
    "cloned": "a CloningProvider that has a resource",
    "edit-then-delete": "a LastEdit step",
    "upgraded": "an Upgrade as the subject",
    "rolled-back": "an Upgrade as the subject",
    "second-adopter": "an `adoption` that gives a patch for a settled object, and a provider with a resource",
    "crd-deleted": "a provider with a resource, and an applied custom resource of a kind that is not Given",
    "undeleted": "a Tenure controller with a resource",
    "renamed": "a Tenure controller with a resource, on an object that nothing uses",
}
"""What a scenario must have for each of these faults to have a plan."""
BEFORE_A_STAGE = {"aged": "the settle window has passed"}
FAULTS = AT_A_CALL | AT_A_WATCH | BEFORE_A_STAGE | AFTER_A_STAGE | BY_PEOPLE
THEN_DELETED = "=deleted"
"""Ends the target of an `old-export` after which the object is deleted, with its earlier spec."""
RESTORED_WITHOUT = ("status", "owners", "finalizers", "all")

_ID = re.compile(r"([a-z0-9-]+)@(\d+)(?:\.(\d+))?:([^:+]+)(?::(\d+))?")
_MOST_REPEATS = 3
_HANDOVER_WRITES = 6
"""An undelete, and a rename, of an object with one resource and no child take about as many writes."""


class Fault(NamedTuple):
    kind: str
    stage: int
    target: str
    """The label of a call, the plural of a watch, `Kind.name`, what a restore drops, or `all`."""
    nth: int = 1
    """Which of the phase's requests with that label."""
    phase: int = 1

    def __str__(self) -> str:
        place = f"{self.stage}.{self.phase}" if self.phase != 1 else self.stage
        return f"{self.kind}@{place}:{self.target}" + (f":{self.nth}" if self.nth > 1 else "")


Plan: TypeAlias = tuple[Fault, ...]
Losses: TypeAlias = dict[tuple[int, str], list[str]]
"""The names of what has gone, by the stage that made it and by kind."""


@dataclasses.dataclass
class Call:
    """A request by the controller. The label stays the same from run to run; the text is for people."""

    label: str
    text: str
    mutates: bool
    provider: bool
    stage: int = 0
    nth: int = 0
    result: str = ""
    plural: str = ""
    phase: int = 1
    deleting: bool = False
    """Whether its phase began with a delete."""
    sent: float = 0.0
    refusal: str = ""
    """The start of the provider's reply, if that was an error."""

    @property
    def point(self) -> tuple[int, str, int, int]:
        """As in a fault that strikes this request."""
        return self.stage, self.label, self.nth, self.phase


@dataclasses.dataclass
class Recording:
    """What happened in a run, and how things stood at the end of each stage."""

    calls: list[Call] = dataclasses.field(default_factory=list)
    watches: dict[tuple[int, str], None] = dataclasses.field(default_factory=dict)
    """The stages and plurals that had events."""
    states: list[State] = dataclasses.field(default_factory=list)
    applied: dict[tuple[str, str], None] = dataclasses.field(default_factory=dict)
    given: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    owned: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    """The applied objects whose manifests name an owner."""
    losses: list[Losses] = dataclasses.field(default_factory=list)
    """At the end of each stage, and then of the teardown."""
    torn_down: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    """What the steps left, in the order of its deletion. Each has a phase of the last stage."""
    window: float = 0.0
    """Seconds after a create by which the controller has stopped doubting that a resource is absent."""
    can_clone: bool = False
    kept: set[str] = dataclasses.field(default_factory=set)
    """The resources that would be leaks or duplicates, had the controller not left a tombstone."""
    findings: list[Finding] = dataclasses.field(default_factory=list)
    incomplete: list[str] = dataclasses.field(default_factory=list)
    """The status fields that the clean run had and this run never got."""


def object_target(key: tuple[str, str]) -> str:
    return ".".join(key).replace("$", "").replace(":", "")


def plan_id(plan: Plan) -> str:
    return "+".join(map(str, plan)) or "clean"


def parse_plan(text: str) -> Plan:
    faults = []
    for part in () if text == "clean" else text.split("+"):
        match = _ID.fullmatch(part)
        if not match or match[1] not in FAULTS:
            raise TenureError(f"{text!r} is not a plan; copy its ID from a report")
        faults.append(Fault(match[1], int(match[2]), match[4], int(match[5] or 1), int(match[3] or 1)))
    if sum(fault.kind == "copied" for fault in faults) > 1:
        raise TenureError(f"{text!r} is not a plan; there is one second cluster, so `copied` can come once")
    return tuple(faults)


def single_faults(clean: Recording, stages: Sequence[Stage]) -> Iterator[Fault]:
    """Each fault at each point where it applies. Stages count from 1, and teardown follows the last."""
    for call in clean.calls:
        living = call.stage <= len(stages) and not stages[call.stage - 1].deletes
        if call.stage and call.nth <= _MOST_REPEATS:
            yield from (Fault(kind, *call.point) for kind in _faults_at(call, living))
    for number, plural in clean.watches:
        yield from (Fault(kind, number, plural) for kind in AT_A_WATCH if number)
    earlier: set[tuple[str, str]] = set()
    for number, (stage, state) in enumerate(zip(stages, clean.states, strict=False), 1):
        living_keys = [
            key for key, obj in state.objects.items() if "deletionTimestamp" not in obj["metadata"]
        ]
        awaited = {(wait.kind, wait.name) for wait in stage.waits}
        # The garbage collector deletes what names an owner, and no controller makes that again.
        owners = {
            owner["uid"]
            for key in clean.applied.keys() & state.objects.keys() & clean.owned
            for owner in state.objects[key]["metadata"].get("ownerReferences", ())
        }
        for key in (key for key in living_keys if key not in clean.given):
            is_owner = state.objects[key]["metadata"]["uid"] in owners
            applies = {
                "held": key not in earlier and "generateName" not in state.objects[key]["metadata"],
                "deleted-first": key in clean.applied,
                "name-reused": key in clean.applied and key in awaited and not is_owner,
            }
            yield from (Fault(kind, number, object_target(key)) for kind, does in applies.items() if does)
        earlier.update(living_keys)
        if set(living_keys) - clean.given and len(living_keys) == len(state.objects):
            yield from (Fault("restore", number, dropped) for dropped in RESTORED_WITHOUT)


def agings(clean: Recording) -> Iterator[Fault]:
    """Before each stage in which a deletion reaches the provider."""
    stages = dict.fromkeys(call.stage for call in clean.calls if call.deleting and call.provider)
    yield from (Fault("aged", stage, "all") for stage in stages if clean.window and stage > 1)


def reassignments(clean: Recording) -> Iterator[Fault]:
    """In each settled state, and at the writes that a new resourceVersion does not stop."""
    yield from (Fault("reassigned", n, "all") for n, state in enumerate(clean.states, 1) if state.objects)
    for call in clean.calls:
        unguarded = call.provider or call.label.startswith(("POST", "DELETE"))
        if call.stage and call.nth <= _MOST_REPEATS and call.mutates and unguarded:
            yield Fault("reassigned", *call.point)


def faults_by_people(clean: Recording, scenario: Scenario) -> Iterator[Fault]:
    """Each of people's actions, in each settled state in which it could do harm."""
    seen: set[tuple[str, str]] = set()
    handed_over = False
    for number, (stage, state) in enumerate(zip(stages_of(scenario.steps), clean.states, strict=True), 1):
        living = {k: obj for k, obj in state.objects.items() if "deletionTimestamp" not in obj["metadata"]}
        applied = [key for key in clean.applied if key in living]
        for key in applied:
            target, now = object_target(key), _exported(living[key])
            if living[key]["metadata"].keys() & {"annotations", "finalizers"}:
                yield Fault("replaced", number, target)
                yield from [] if key in seen else [Fault("old-export", number, target)]
            for nth, earlier in enumerate(clean.states[: number - 1], 2):
                then = earlier.objects.get(key)
                if then and _uid(then) == _uid(living[key]) and _exported(then) != now:
                    yield Fault("old-export", number, target, nth)
                    # Under another policy than the last one, it would be right to retain other things.
                    if then.get("spec") != living[key].get("spec") and not scenario.retained:
                        yield Fault("old-export", number, target + THEN_DELETED, nth)
        seen.update(applied)
        for key in applied if state.resources else ():
            if adoption_of(scenario, key, living[key]) is not None:
                yield Fault("second-adopter", number, object_target(key))
        holders = [key for key in applied if resources_in(living[key])]
        if holders and not handed_over:
            # One object in one state is enough, since the steps are the runtime's and always the same.
            handed_over, target = True, object_target(holders[-1])
            is_used = any(map(_is_guard, living[holders[-1]]["metadata"].get("finalizers", ())))
            for kind in ("undeleted",) if is_used else ("undeleted", "renamed"):
                yield from (Fault(kind, number, target, nth + 1) for nth in range(_HANDOVER_WRITES))
        none_deleting = len(living) == len(state.objects)
        applies = {
            "copied": state.resources and none_deleting,
            "cloned": state.resources and clean.can_clone,
            "upgraded": isinstance(scenario.subject, Upgrade),
            "rolled-back": isinstance(scenario.subject, Upgrade),
            "crd-deleted": state.resources and none_deleting and kinds_to_uninstall(clean, state),
        }
        yield from (Fault(kind, number, "all") for kind, does in applies.items() if does and applied)
        keys = [(edit.kind, edit.name) for edit in stage.last_edits]
        for i, key in enumerate(keys):
            if key not in applied:
                raise TenureError(
                    f"a LastEdit names {' '.join(key)}, which no step has applied at that point"
                )
            yield Fault("edit-then-delete", number, object_target(key), keys[: i + 1].count(key))


def kinds_to_uninstall(run: Recording, state: State) -> list[str]:
    """The custom kinds of the applied objects. Deleting the CRD of a `Given` object would delete that too."""
    given = {kind for kind, _ in run.given}
    groups = {key[0]: obj["apiVersion"].rpartition("/")[0] for key, obj in state.objects.items()}
    applied = dict.fromkeys(key[0] for key in run.applied if key in state.objects)
    return [kind for kind in applied if kind not in given and not is_builtin(groups[kind])]


def resources_in(obj: Object | None) -> int:
    """How many resources the object's ledgers name."""
    annotations = obj["metadata"].get("annotations", {}) if obj else {}
    return sum(
        bool(entry.id and entry.may_hold) for each in ledgers_in(annotations) for entry in each.entries
    )


def _is_guard(finalizer: str) -> bool:
    return finalizer.startswith(GUARD_PREFIX)


def _uid(obj: Object) -> object:
    return obj["metadata"].get("uid")


def _exported(obj: Object) -> tuple[object, ...]:
    return obj.get("spec"), obj["metadata"].get("annotations"), obj["metadata"].get("finalizers")


def _faults_at(call: Call, living: bool) -> Iterator[str]:
    if not call.mutates:
        yield from ["error-500"] if call.provider or call.label.startswith("GET") else ()
        # This look decides whether there is anything to delete. An SDK hides one error by asking again.
        yield from ("error-429", "outage") if call.provider and call.deleting and call.nth == 1 else ()
        return
    yield from ("crash-before", "crash-after", "reply-lost", "late", "error-429", "error-500")
    # To a create or a delete, the API server's 409 states a fact that would not be true.
    if call.provider or call.label.startswith(("PATCH", "PUT")):
        yield "error-409"
    if call.provider:
        yield from ("crash-during", "stale-read")
    if living:
        yield from ("deleted", "crash-delete") if call.provider else ("deleted",)
