"""What a scenario file is made of.

Each plan has a namespace and a provider of its own. Text in manifests, patches, names, commands and
options may use `$namespace`, `$kubeconfig`, and the variables that `Provider` and `Command` describe.
An owner reference that has no `uid` gets that of the object which it names.
"""

from __future__ import annotations

import dataclasses
import ssl
import string
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

from tenure.kube.errors import TenureError
from tenure.targets import Target

Object: TypeAlias = dict[str, Any]
Manifests: TypeAlias = str | Path | Mapping[str, Any]
Variables: TypeAlias = Mapping[str, str]


class Controllers:
    """Tenure targets to test. They run in this process with their windows and timers scaled.

    `options` are the fields of a target's `Setup`.
    """

    def __init__(self, *targets: Target, time_scale: float = 0.05, **options: Any) -> None:
        self.targets = targets
        self.time_scale = time_scale
        self.options = options


class Command:
    """Any program to test. KUBECONFIG is set for it, and it has started once it lists or watches.

    `$port` is a free port, another one at each use. `$cert_dir` holds a serving certificate for webhooks.
    """

    def __init__(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.arguments = [str(argument) for argument in arguments]
        self.env = env or {}


Subject: TypeAlias = Controllers | Command | Callable[[Variables], Awaitable[None]]
"""The last is an async function that is given the variables, and runs until it is cancelled."""


@dataclasses.dataclass(frozen=True)
class Upgrade:
    """Two versions of a controller. Plans run the old one, except in `upgraded` and `rolled-back`."""

    old: Subject
    new: Subject


@dataclasses.dataclass(frozen=True, kw_only=True)
class Provider:
    """One plan's share of the outside world. What exists when the plan begins is foreign."""

    resources: Callable[[], Mapping[str, object]]
    """What exists now: each ID, with whatever would show that it has been changed."""
    url: str | Mapping[str, str] | None = None
    """The HTTP endpoint, which the controller reaches as `$provider`; or several, by variable name.

    `$provider_port` is its port, and for https `$provider_ca` is the file to trust. Without a URL,
    faults are injected at the calls to the drivers of Tenure controllers.
    """
    tls: ssl.SSLContext | None = None
    """For reaching an https endpoint."""
    reads: str = ""
    """A regular expression for requests that change nothing despite their method, such as a login."""
    adopted: Collection[str] = ()
    """IDs that exist at the start and that the controller is meant to take over.

    One may stay, unchanged, if a fault deletes an object that has no finalizer yet.
    """
    variables: Variables = dataclasses.field(default_factory=dict)
    env: Mapping[str, str | None] = dataclasses.field(default_factory=dict)
    """Environment variables for a Command. None removes one."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class CloningProvider(Provider):
    """A provider at which a person can copy a resource. The fault `cloned` needs one."""

    clone: Callable[[str], object]
    """Copies the resource with this ID, tags and description included, as a console's button would.

    It does nothing for a resource that cannot be copied.
    """


@dataclasses.dataclass(frozen=True)
class Given:
    """Objects that are there throughout: no fault deletes them. An `untouched` one may not be written to.

    One that names a namespace goes there, for all plans to share, and the controller sees its whole kind.
    """

    manifests: Manifests
    untouched: bool = False


@dataclasses.dataclass(frozen=True)
class Apply:
    """YAML text, a path or a dict. Apply what others depend on first: teardown goes the other way."""

    manifests: Manifests


@dataclasses.dataclass(frozen=True)
class Change:
    """A merge patch; with `status`, to the status subresource."""

    kind: str
    name: str
    patch: Mapping[str, Any]
    status: bool = False


@dataclasses.dataclass(frozen=True)
class Delete:
    """Deletes an object and, with `wait`, waits until it has gone."""

    kind: str
    name: str
    wait: bool = True


@dataclasses.dataclass(frozen=True)
class Do:
    """Calls a blocking function with the plan's variables, such as to change the provider directly."""

    action: Callable[[Variables], object]


@dataclasses.dataclass(frozen=True)
class LastEdit:
    """A merge patch that must count even if the delete follows before any reconcile.

    Only the fault `edit-then-delete` makes it, at the end of the stage that this step is in. `retains` is
    how many resources must then outlive the object.
    """

    kind: str
    name: str
    patch: Mapping[str, Any]
    retains: int = 0


def is_ready(obj: Object) -> bool:
    generation = obj["metadata"].get("generation")
    return any(
        (entry["type"], entry["status"]) == ("Ready", "True")
        and entry.get("observedGeneration", generation) == generation
        for entry in obj.get("status", {}).get("conditions") or ()
    )


@dataclasses.dataclass(frozen=True)
class Wait:
    """Waits until the object meets a condition, in which a missing key means not yet. None means gone."""

    kind: str
    name: str
    until: Callable[[Object], object] | None = is_ready


Action: TypeAlias = Given | Apply | Change | Delete | Do
Step: TypeAlias = Action | Wait | LastEdit


@dataclasses.dataclass(frozen=True)
class State:
    """What an invariant is shown."""

    objects: Mapping[tuple[str, str], Object]
    """By kind and name: every object of the kinds that the scenario or the controller has written."""
    resources: Mapping[str, object]
    """What the provider lists, without the foreign ones."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scenario:
    """Put one or more at the top level of a file. Whatever the steps leave is deleted at the end."""

    subject: Subject | Upgrade
    steps: Sequence[Step]
    crds: Sequence[Manifests] = ()
    """Those of Tenure controllers are installed without being named here.

    A Command's webhook configurations go here too.
    """
    provider: Callable[[str], AbstractContextManager[Provider]] | None = None
    """Given a plan's namespace, sets up a provider that no other plan sees."""
    invariants: Sequence[Callable[[State], object]] = ()
    """Functions that assert, each time that the controller has settled. Violations bear their names."""
    always: Sequence[Callable[[State], object]] = ()
    """Like `invariants`, but checked after each write of the controller, to the cluster or the provider.

    They run in a thread, and the controller's other writes wait meanwhile.
    """
    adoption: Mapping[str, Callable[[Object], Mapping[str, Any]]] = dataclasses.field(default_factory=dict)
    """For the fault `second-adopter`, by kind: how to ask for the resource of the live object that is given.

    The function returns a merge patch for a copy of that object's manifest. A missing key means not yet.
    """
    retained: int = 0
    """How many resources and objects are meant to be left at the end."""
    without: Collection[str] = ()
    """Faults to leave out: `late` for all of a kind, or `late@2` for those in one stage."""
    lag: float = 0.3
    """Seconds by which effects, reads and events are late. It must be within the controller's windows."""
    patience: float = 10.0
    """Seconds of silence after which the controller is judged. A busy one gets three times as long."""
    longest_requeue: float | None = None
    """Seconds of silence to wait out, in case a timer puts things right. For a Command, 60 by default."""

    def __post_init__(self) -> None:
        for version in versions_of(self):
            if not (isinstance(version, Controllers | Command) or callable(version)):
                raise TypeError(f"{version!r} cannot be explored; use Controllers(...) or Command(...)")
        if not (isinstance(self.adoption, Mapping) and all(map(callable, self.adoption.values()))):
            raise TypeError("`adoption` takes a function for each kind, such as {'Widget': adopt_widget}")
        stages_of(self.steps)


def adoption_of(scenario: Scenario, key: tuple[str, str], obj: Object) -> Mapping[str, Any] | None:
    """The patch by which another object asks for this object's resource, if the scenario can say."""
    try:
        patch = scenario.adoption[key[0]](obj)
    except LookupError:
        return None
    if not isinstance(patch, Mapping):
        raise TenureError(f"`adoption` must give a merge patch for {' '.join(key)}, and gave {patch!r}")
    return patch


def versions_of(scenario: Scenario) -> list[Subject]:
    subject = scenario.subject
    return [subject.old, subject.new] if isinstance(subject, Upgrade) else [subject]


def longest_requeue_of(scenario: Scenario) -> float:
    if scenario.longest_requeue is not None:
        return scenario.longest_requeue
    return 60.0 if any(isinstance(version, Command) for version in versions_of(scenario)) else 0.0


@dataclasses.dataclass
class Stage:
    """Actions, and the waits that follow them. The controller is judged at the end of each stage."""

    actions: list[Action] = dataclasses.field(default_factory=list)
    waits: list[Wait] = dataclasses.field(default_factory=list)
    last_edits: list[LastEdit] = dataclasses.field(default_factory=list)

    @property
    def deletes(self) -> bool:
        return any(isinstance(action, Delete) for action in self.actions)


def stages_of(steps: Sequence[Step]) -> list[Stage]:
    stages = [Stage()]
    for step in steps:
        if isinstance(step, Wait):
            stages[-1].waits.append(step)
            continue
        if isinstance(step, LastEdit):
            stages[-1].last_edits.append(step)
            continue
        if not isinstance(step, Action):
            raise TypeError(f"{step!r} is no step; use Given, Apply, Change, Delete, Do, Wait or LastEdit")
        if stages[-1].waits:
            stages.append(Stage())
        stages[-1].actions.append(step)
        if isinstance(step, Delete) and step.wait:
            stages[-1].waits.append(Wait(step.kind, step.name, None))
    return stages


def fill(value: Any, variables: Variables) -> Any:
    """The value with the variables put into each of its strings."""
    if isinstance(value, str):
        return string.Template(value).safe_substitute(variables)
    if isinstance(value, Mapping):
        return {key: fill(item, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(fill(item, variables) for item in value)
    return value
