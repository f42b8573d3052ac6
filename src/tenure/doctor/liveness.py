"""Whether the controller behind a finalizer runs. Nothing records which one that is, so this weighs clues."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, cast

from tenure.doctor.events import deleted_at, notes_on
from tenure.doctor.fields import Body, items, moment, selects, text, value
from tenure.doctor.finalizers import fits, known
from tenure.doctor.source import Item, Source, Unreadable
from tenure.kube.model.resource import Kind, Ref, is_builtin

State = Literal["running", "down", "gone", "unknown"]

# Clients are named after their binary or library, so many unrelated ones have these names.
_COMMON_MANAGERS = frozenset(
    {"manager", "controller", "operator", "provider", "main", "Go-http-client", "OpenAPI-Generator", "kopf"}
    | {"unknown", "before-first-apply"}
)
_SHARED_DOMAINS = ("k8s.io", "x-k8s.io", "kubernetes.io")
_NAME_LABELS = ("app.kubernetes.io/name", "app", "k8s-app")
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_RBAC = "rbac.authorization.k8s.io"
_RECENT = timedelta(minutes=5)
_MOST_SHOWN = 3
_ORDER: tuple[State, ...] = ("running", "down", "unknown", "gone")
_NO_CLUE = "no Lease or pod can be tied to its controller, so it is unknown whether the controller runs"


class Clue(NamedTuple):
    state: State
    lines: tuple[str, ...]
    lease: str = ""
    """Several ties can lead to one Lease."""
    workload: str = ""
    """The workload that has no ready pod, if the controller is down."""


def managers_of(body: Body, finalizer: str) -> tuple[str, ...]:
    def owns(entry: object) -> bool:
        owned = value(entry, "fieldsV1.f:metadata.f:finalizers")
        return isinstance(owned, dict) and f'v:"{finalizer}"' in owned

    return tuple(
        sorted({text(each, "manager") for each in items(body, "metadata.managedFields") if owns(each)})
    )


async def behind(source: Source, item: Item, finalizer: str) -> Clue:
    """The verdict on the controller that should remove this finalizer, and the evidence."""
    managers = managers_of(await source.body(item), finalizer)
    verdict = await source.once(
        ("controller", finalizer, managers, item.kind), lambda: _weigh(source, item.kind, finalizer, managers)
    )
    if verdict.state in ("gone", "unknown") and await _was_just_served(source, item):
        if is_builtin(item.kind.group):
            # That may have been Kubernetes, so it proves nothing, but it leaves a doubt.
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
    for each in await _workloads(source) if labels else ():
        if each.meta.namespace == service.meta.namespace:
            of_pods = value(await source.body(each), "spec.template.metadata.labels") or {}
            if selects({"matchLabels": labels}, of_pods):
                return await _workload(source, each, f"is behind {service.ref}")
    return None


async def _weigh(source: Source, kind: Kind, finalizer: str, managers: tuple[str, ...]) -> Clue:
    entry, domain = known(finalizer, kind.group), finalizer.partition("/")[0]
    patterns = (
        [each.replace("{group}", kind.group.partition(".")[0]) for each in entry.runs_as] if entry else []
    )
    names = {name for name in managers if name not in _COMMON_MANAGERS and not name.startswith("kubectl")}
    clues = await _by_name(source, names, patterns)
    clues += await _by_domain(source, [domain])
    # A finalizer on somebody else's kind says nothing about that kind's controller.
    own_kind = not is_builtin(kind.group) and (
        entry is not None or "." not in domain or domain.split(".")[-2:] == kind.group.split(".")[-2:]
    )
    if own_kind:
        clues += await _by_crd_owner(source, kind)
    if patterns and not clues:
        clues.append(Clue("gone", (f"no workload or Lease has a name like {' or '.join(patterns)}",)))
    if all(clue.state == "gone" for clue in clues):
        labels = domain.split(".")
        looser = await _by_rights(source, kind) if own_kind else []
        looser = looser or await _by_domain(source, [".".join(labels[n:]) for n in range(1, len(labels))])
        # These fit a project's other controllers too. So they cast doubt on firmer clues, and no more.
        clues += [c._replace(state="unknown") if clues and c.state != "gone" else c for c in looser]
    verdict = _verdict(clues)
    if verdict.state == "gone" and not _sees_everything(source):
        return verdict._replace(state="unknown")
    return verdict


def _verdict(clues: list[Clue]) -> Clue:
    once: dict[object, Clue] = {}
    for clue in sorted(clues, key=lambda clue: _ORDER.index(clue.state)):
        once.setdefault(clue.lease or clue.lines, clue)
    clues = list(once.values())[:_MOST_SHOWN]
    lines = tuple(dict.fromkeys(line for clue in clues for line in clue.lines))
    if not clues:
        return Clue("unknown", (_NO_CLUE,))
    stopped = (clue.workload for clue in clues if clue.workload and clues[0].state == "down")
    return Clue(clues[0].state, lines, workload=next(stopped, ""))


def _sees_everything(source: Source) -> bool:
    wanted = ("leases.coordination.k8s.io", "pods", *(f"{name.lower()}s.apps" for name in _WORKLOADS))
    return source.live and not any(name in source.gaps for name in wanted)


async def _was_just_served(source: Source, item: Item) -> bool:
    body = await source.body(item)
    writes = [each for each in items(body, "metadata.managedFields") if value(each, "fieldsV1.f:status")]
    times = [*filter(None, (moment(each, "time") for each in writes))]
    times += [note.at for note in await notes_on(source, item)]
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
    for each in await _workloads(source):
        if each.meta.name in names or fits(each.meta.name, patterns):
            clues.append(await _workload(source, each, "has its name"))
    if all(clue.state == "gone" for clue in clues):
        for pod in await source.all_of("", "Pod"):
            labels = [pod.meta.labels.get(label, "") for label in _NAME_LABELS]
            if any(name in names or fits(name, patterns) for name in labels if name):
                state = await _pod_state(source, pod)
                line = f"{pod.ref} is labelled with that name, and is {state}"
                clues.append(Clue("running" if state == "Running" else "down", (line,)))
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
        for each in await _workloads(source):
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


async def _by_rights(source: Source, kind: Kind) -> list[Clue]:
    """A controller may write its kind's status or finalizers. Its ClusterRoleBinding often outlives it."""

    def grants(rule: object) -> bool:
        wanted = {f"{name}/{part}" for name in (kind.plural, "*") for part in ("status", "finalizers")}
        return (
            kind.group in items(rule, "apiGroups")
            and any(each in ("*", *wanted) for each in items(rule, "resources"))
            and any(verb in ("*", "update", "patch") for verb in items(rule, "verbs"))
        )

    roles = {
        text(role, "metadata.name")
        for role in await source.bodies(_RBAC, "ClusterRole") or ()
        if not value(role, "aggregationRule") and any(map(grants, items(role, "rules")))
    }
    accounts = {
        Ref("", "ServiceAccount", text(subject, "namespace"), text(subject, "name"))
        for binding in (await source.bodies(_RBAC, "ClusterRoleBinding") or () if roles else ())
        if text(binding, "roleRef.name") in roles
        for subject in items(binding, "subjects")
        if text(subject, "kind") == "ServiceAccount"
    }
    clues = []
    for account in sorted(accounts):
        tie = f"{account}, which may write this kind's status"
        for each in await _workloads(source):
            if each.meta.namespace == account.namespace and account.name == (
                text(await source.body(each), "spec.template.spec.serviceAccountName") or "default"
            ):
                clues.append(await _workload(source, each, f"runs as {tie}"))
        try:
            if await source.get(account) is None:
                clues.append(Clue("gone", (f"{tie}, does not exist",)))
        except Unreadable:
            continue
    return clues


async def _leases(source: Source) -> list[Body]:
    leases = await source.bodies("coordination.k8s.io", "Lease") or ()
    return [each for each in leases if text(each, "metadata.namespace") != "kube-node-lease"]


async def _workloads(source: Source) -> list[Item]:
    return [each for name in _WORKLOADS for each in await source.all_of("apps", name)]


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
    # client-go's holder is the host name, which is the pod's, then an underscore and a UUID.
    if "_" in holder:
        ref = Ref("", "Pod", namespace, holder.partition("_")[0])
        try:
            pod = await source.get(ref)
        except Unreadable:
            pass
        else:
            lines.append(
                f"its holder {ref} " + (f"is {await _pod_state(source, pod)}" if pod else "does not exist")
            )
            state = "down" if pod and state == "gone" else state
    return Clue(cast("State", state), tuple(lines), name)


async def _workload(source: Source, workload: Item, tie: str) -> Clue:
    body = await source.body(workload)
    if not body:
        return Clue("unknown", (f"{workload.ref} {tie}",))
    if value(body, "status.readyReplicas") or value(body, "status.numberReady"):
        return Clue("running", (f"{workload.ref} {tie}, and has a ready pod",))
    if value(body, "spec.replicas") == 0:
        return Clue("down", (f"{workload.ref} {tie}, and is scaled to 0",), workload=str(workload.ref))
    pods = await source.all_of("", "Pod", workload.meta.namespace)
    own = [pod for pod in pods if selects(value(body, "spec.selector"), pod.meta.labels)]
    states = [f"{pod.ref} is {await _pod_state(source, pod)}" for pod in own[:1]]
    return Clue("down", (f"{workload.ref} {tie}, and has no ready pod", *states), workload=str(workload.ref))


async def _pod_state(source: Source, pod: Item) -> str:
    body = await source.body(pod)
    waiting = (text(each, "state.waiting.reason") for each in items(body, "status.containerStatuses"))
    state = "Terminating" if pod.deleting else next(filter(None, waiting), text(body, "status.phase"))
    return state or "in an unknown state"
