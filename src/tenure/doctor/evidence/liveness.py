"""Whether the controller behind a finalizer runs. Nothing records which one that is, so this weighs clues."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, cast

from tenure.doctor.evidence import rights, workloads
from tenure.doctor.evidence.events import deleted_at, events_since_deletion
from tenure.doctor.evidence.finalizers import fits, known
from tenure.doctor.sources.fields import Body, items, moment, selects, text, value
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.model.resource import Kind, Ref, is_builtin

State = Literal["running", "down", "gone", "unknown"]

# Clients are named after their binary or library, so many unrelated ones have these names.
_COMMON_MANAGERS = frozenset(
    {"manager", "controller", "operator", "provider", "main", "Go-http-client", "OpenAPI-Generator", "kopf"}
    | {"unknown", "before-first-apply"}
)
_SHARED_DOMAINS = ("k8s.io", "x-k8s.io", "kubernetes.io")
_NAME_LABELS = ("app.kubernetes.io/name", "app", "k8s-app")
_RECENT = timedelta(minutes=5)
_MOST_SHOWN = 3
_ORDER: tuple[State, ...] = ("running", "down", "unknown", "gone")
_NO_CLUE = "no Lease or pod can be tied to its controller, so it is unknown whether the controller runs"


class Clue(NamedTuple):
    """One sign of a controller's state, or the verdict on several."""

    state: State
    lines: tuple[str, ...]
    lease: str = ""
    """The Lease that the clue is about. Several clues may be about one Lease, which is shown only once."""
    workload: str = ""
    """The workload that has no ready pod, if the controller is down."""
    runs_in: tuple[Item, ...] = ()
    """The pods and workloads that may be the controller. A Lease's holder comes first."""
    namespace: str = ""
    """Where the controller is installed."""


def managers_of(body: Body, finalizer: str) -> tuple[str, ...]:
    def owns(entry: object) -> bool:
        owned = value(entry, "fieldsV1.f:metadata.f:finalizers")
        return isinstance(owned, dict) and f'v:"{finalizer}"' in owned

    return tuple(
        sorted({text(each, "manager") for each in items(body, "metadata.managedFields") if owns(each)})
    )


async def share_a_controller(source: Source, one: Item, finalizer: str, other: Item) -> bool:
    """Whether the controller behind this finalizer of one object also holds the other object."""
    managers = _distinctive(managers_of(await source.body(one), finalizer))
    body = await source.body(other)
    return any(
        project_of(each) == project_of(finalizer) or managers.intersection(managers_of(body, each))
        for each in other.meta.finalizers
    )


def project_of(name: str) -> list[str]:
    """The end of the domain in a finalizer or an annotation's key, such as `metal3.io`."""
    labels = name.partition("/")[0].split(".")
    return labels[-3:] if ".".join(labels[-2:]) in _SHARED_DOMAINS else labels[-2:]


def is_own_kind(kind: Kind, finalizer: str) -> bool:
    """Whether the finalizer seems to come from the kind's own controller, and not from a third party."""
    domain = finalizer.partition("/")[0]
    return not is_builtin(kind.group) and (
        known(finalizer, kind.group) is not None
        or "." not in domain
        or domain.split(".")[-2:] == kind.group.split(".")[-2:]
    )


def _distinctive(managers: Sequence[str]) -> set[str]:
    return {name for name in managers if name not in _COMMON_MANAGERS and not name.startswith("kubectl")}


async def behind(source: Source, item: Item, finalizer: str) -> Clue:
    """The verdict on the controller that should remove this finalizer, and the evidence."""
    managers = managers_of(await source.body(item), finalizer)
    verdict = await source.once(
        ("controller", finalizer, managers, item.kind, item.meta.namespace),
        lambda: _find_controller(source, item, finalizer, managers),
    )
    if verdict.state in ("gone", "unknown") and await _was_just_reported_on(source, item):
        if is_builtin(item.kind.group):
            # Kubernetes itself may have written the report, so the controller may or may not be running.
            return verdict._replace(state="unknown")
        # It may run outside the cluster, or under a name that nothing ties to it.
        lines = tuple(line for line in verdict.lines if line != _NO_CLUE)
        return Clue("running", ("something has reported on the object in the last five minutes", *lines))
    return verdict


async def writing_as(source: Source, manager: str) -> Clue:
    """The verdict on the controller whose field manager has this name."""

    async def weigh() -> Clue:
        return _verdict(await _by_name(source, {manager}, ()))

    return await source.once(("manager", manager), weigh)


async def behind_service(source: Source, service: Item) -> Clue | None:
    """The verdict on the workload whose pods the Service selects. None if there is none."""
    labels = value(await source.body(service), "spec.selector")
    for each in await workloads.everywhere(source) if labels else ():
        if each.meta.namespace == service.meta.namespace:
            of_pods = value(await source.body(each), "spec.template.metadata.labels") or {}
            if selects({"matchLabels": labels}, of_pods):
                return await _workload(source, each, f"is behind {service.ref}")
    return None


async def _find_controller(source: Source, item: Item, finalizer: str, managers: tuple[str, ...]) -> Clue:
    kind = item.kind
    entry, domain = known(finalizer, kind.group), finalizer.partition("/")[0]
    patterns = (
        [each.replace("{group}", kind.group.partition(".")[0]) for each in entry.runs_as] if entry else []
    )
    names = _distinctive(managers)
    by_name = await source.once(
        ("named", *sorted(names), *patterns), lambda: _by_name(source, names, patterns)
    )
    clues = [*by_name, *await _by_domain(source, [domain])]
    own_kind = is_own_kind(kind, finalizer)
    if own_kind:
        clues += await source.once(("installed", kind), lambda: _by_crd_owner(source, kind))
    if patterns and not clues:
        clues.append(Clue("gone", (f"no workload or Lease has a name like {' or '.join(patterns)}",)))
    if all(clue.state == "gone" for clue in clues):
        labels = domain.split(".")
        looser = await _by_rights(source, item) if own_kind else []
        looser = looser or await _by_domain(source, [".".join(labels[n:]) for n in range(1, len(labels))])
        looser = looser or await _by_project(source, item, finalizer)
        # These clues fit a project's other controllers too. So they can turn a firmer "gone" into "unknown",
        # but never into "running".
        clues += [c._replace(state="unknown") if clues and c.state != "gone" else c for c in looser]
    verdict = _verdict(clues)
    if verdict.state == "running" and not verdict.runs_in and own_kind:
        # A Lease shows that the controller runs, but not always where.
        found = _verdict(await _by_rights(source, item))
        verdict = verdict._replace(runs_in=found.runs_in)
    if verdict.state == "gone" and not _could_read_all_clues(source):
        return verdict._replace(state="unknown")
    return verdict


def _verdict(clues: list[Clue]) -> Clue:
    if not clues:
        return Clue("unknown", (_NO_CLUE,))
    distinct: dict[object, Clue] = {}
    for clue in sorted(clues, key=lambda clue: _ORDER.index(clue.state)):
        distinct.setdefault(clue.lease or clue.lines, clue)
    clues = list(distinct.values())
    best = [clue for clue in clues if clue.state == clues[0].state]
    return Clue(
        clues[0].state,
        tuple(dict.fromkeys(line for clue in clues[:_MOST_SHOWN] for line in clue.lines)),
        workload=next((clue.workload for clue in best if clue.state == "down" and clue.workload), ""),
        runs_in=tuple({each.ref: each for clue in best for each in clue.runs_in}.values()),
        namespace=best[0].namespace,
    )


def _could_read_all_clues(source: Source) -> bool:
    wanted = ("leases.coordination.k8s.io", "pods", *(f"{name.lower()}s.apps" for name in workloads.KINDS))
    return source.live and not any(name in source.unread for name in wanted)


async def _was_just_reported_on(source: Source, item: Item) -> bool:
    body = await source.body(item)
    writes = [each for each in items(body, "metadata.managedFields") if value(each, "fieldsV1.f:status")]
    times = [*filter(None, (moment(each, "time") for each in writes))]
    times += [event.at for event in await events_since_deletion(source, item)]
    since = deleted_at(item, body)
    if not (source.live and since):
        return False
    return any(at > max(since, datetime.now(UTC) - _RECENT) for at in times)


async def _by_name(source: Source, names: set[str], patterns: Sequence[str]) -> list[Clue]:
    clues = []
    for lease in await _leases(source):
        writers = names & {text(each, "manager") for each in items(lease, "metadata.managedFields")}
        if writers:
            clues.append(await _lease(source, lease, f"is written by {min(writers)} too"))
        elif fits(text(lease, "metadata.name"), patterns):
            clues.append(await _lease(source, lease, "has its name"))
    if not (names or patterns):
        return clues
    for each in await workloads.everywhere(source):
        if each.meta.name in names or fits(each.meta.name, patterns):
            clues.append(await _workload(source, each, "has its name"))
    if all(clue.state == "gone" for clue in clues):
        for pod in await source.all_of("", "Pod"):
            labels = [pod.meta.labels.get(label, "") for label in _NAME_LABELS]
            if any(name in names or fits(name, patterns) for name in labels if name):
                state = await workloads.pod_state(source, pod)
                line = f"{pod.ref} is labelled with that name, and is {state}"
                verdict: State = "running" if state == "Running" else "down"
                clues.append(Clue(verdict, (line,), runs_in=(pod,), namespace=pod.meta.namespace))
    return clues


async def _by_domain(source: Source, domains: Sequence[str]) -> list[Clue]:
    """Kubebuilder names a Lease with a hash and the project's domain."""
    wanted = {domain for domain in domains if "." in domain and domain not in _SHARED_DOMAINS}
    return [
        await _lease(source, lease, "is named after the finalizer's domain")
        for lease in await _leases(source)
        if text(lease, "metadata.name").partition(".")[2] in wanted
    ]


async def _by_crd_owner(source: Source, kind: Kind) -> list[Clue]:
    """A package manager, such as Crossplane's, makes one object own both the CRDs and the controller."""
    crd = await source.peek(Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", kind.crd_name))
    clues = []
    for owner in crd.meta.owner_references if crd else ():
        ref = Ref(owner.group, owner.kind, "", owner.name)
        for each in await workloads.everywhere(source):
            if any(other.uid == owner.uid for other in each.meta.owner_references):
                clues.append(await _workload(source, each, f"belongs to {ref}, like the CRD"))
        # The reference has no namespace, so an owner of a namespaced kind cannot be looked up.
        if (owners := source.catalog.kinds.get(ref[:2])) and owners.namespaced:
            continue
        try:
            if await source.get(ref) is None:
                clues.append(Clue("gone", (f"{ref}, which installed the CRD, does not exist",)))
        except Unreadable:
            continue
    return clues


async def _by_rights(source: Source, item: Item) -> list[Clue]:
    """A controller may write its kind's status or finalizers. Its ClusterRoleBinding often outlives it."""
    clues = []
    accounts = await rights.controllers_of(source, item.kind, item.meta.namespace)
    for account, everywhere in sorted(accounts.items()):
        tie = f"{account}, which may write this kind's status{'' if everywhere else ' in some namespaces'}"
        for each in await workloads.everywhere(source):
            if each.meta.namespace == account.namespace and account.name == (
                text(await source.body(each), "spec.template.spec.serviceAccountName") or "default"
            ):
                clues.append(await _workload(source, each, f"runs as {tie}"))
        try:
            if everywhere and await source.get(account) is None:
                clues.append(Clue("gone", (f"{tie}, does not exist",)))
        except Unreadable:
            continue
    return clues


async def _by_project(source: Source, item: Item, finalizer: str) -> list[Clue]:
    """A name such as `crossplane` for `crossplane.io` is a weak clue, so the workload needs rights too."""
    clues, project = [], project_of(finalizer)[0]
    for each in await workloads.everywhere(source):
        account = await workloads.account_of(source, each) if project in each.meta.name.split("-") else None
        if account and (await rights.may_remove_finalizers(source, account, item))[0]:
            tie = "is named after the finalizer's project, may update this kind"
            clues.append(await _workload(source, each, tie))
    return clues


async def _leases(source: Source) -> list[Body]:
    async def read() -> list[Body]:
        leases = await source.bodies("coordination.k8s.io", "Lease") or ()
        return [each for each in leases if text(each, "metadata.namespace") != "kube-node-lease"]

    return await source.once("leases", read)


async def _lease(source: Source, lease: Body, tie: str) -> Clue:
    namespace, holder = text(lease, "metadata.namespace"), text(lease, "spec.holderIdentity")
    renewed, seconds = moment(lease, "spec.renewTime"), value(lease, "spec.leaseDurationSeconds")
    said, state = "has no holder", "gone"
    if holder and renewed:
        said, state = f"was last renewed at {renewed:%Y-%m-%d %H:%M:%S} UTC", "unknown"
        # A dump does not say when it was taken.
        if source.live and isinstance(seconds, int):
            expired = (datetime.now(UTC) - renewed).total_seconds() > seconds
            said, state = (
                (f"has expired: it {said}", "gone") if expired else (f"is held: it {said}", "running")
            )
    # Between one leader and the next, a Lease has no holder for a moment.
    if state == "gone" and source.live and renewed and datetime.now(UTC) - renewed < _RECENT:
        state = "down"
    name = f"Lease {namespace}/{text(lease, 'metadata.name')}"
    lines = [f"{name} {tie}, and {said}"]
    # client-go's holder is the pod's name, an underscore and a UUID. Other clients often use the name alone.
    ref = Ref("", "Pod", namespace, holder.partition("_")[0])
    try:
        pod = await source.get(ref) if holder else None
    except Unreadable:
        pod = None
    else:
        if pod:
            lines.append(f"its holder {ref} is {await workloads.pod_state(source, pod)}")
            state = "down" if state == "gone" else state
        elif "_" in holder:
            lines.append(f"its holder {ref} does not exist")
    return Clue(cast("State", state), tuple(lines), name, runs_in=(pod,) if pod else (), namespace=namespace)


async def _workload(source: Source, workload: Item, tie: str) -> Clue:
    clue = Clue("unknown", (f"{workload.ref} {tie}",), runs_in=(workload,), namespace=workload.meta.namespace)
    if not await source.body(workload):
        return clue
    if outage := await workloads.outage(source, workload):
        lines = f"{workload.ref} {tie}, and {outage[0]}", *outage[1:]
        return clue._replace(state="down", lines=lines, workload=str(workload.ref))
    return clue._replace(state="running", lines=(f"{workload.ref} {tie}, and has a ready pod",))
