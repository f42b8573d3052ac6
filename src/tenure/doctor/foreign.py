"""Another controller's finalizer: who set it, and whether that controller is still there."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure.doctor.events import notes_on
from tenure.doctor.fields import Body, condition, items, moment, text, value
from tenure.doctor.graph import Cause, Edge
from tenure.doctor.source import Item, Source, Unreadable
from tenure.kube.model.resource import Ref

# Clients are named after their binary or library, so many unrelated ones have these names.
_COMMON_MANAGERS = frozenset(
    {"manager", "controller", "operator", "main", "Go-http-client", "OpenAPI-Generator", "kopf"}
)
_NAME_LABELS = ("app.kubernetes.io/name", "app", "k8s-app")
_MOST_SHOWN = 3


def managers_of(body: Body, finalizer: str) -> tuple[str, ...]:
    def owns(entry: object) -> bool:
        owned = value(entry, "fieldsV1.f:metadata.f:finalizers")
        return isinstance(owned, dict) and f'v:"{finalizer}"' in owned

    return tuple(
        sorted({text(each, "manager") for each in items(body, "metadata.managedFields") if owns(each)})
    )


async def setter(source: Source, item: Item, finalizer: str) -> Edge:
    body = await source.body(item)
    managers = managers_of(body, finalizer)

    async def explain() -> Cause:
        signs = await signs_of_life(source, finalizer, managers)
        if not managers and not source.live:
            signs.append("dump with --show-managed-fields to see who set it")
        return Cause(
            "foreign-finalizer",
            finalizer,
            f"set by {', '.join(managers)}" if managers else "who set it is unknown",
            tuple(signs),
            "start its controller or read its log; if that is gone for good, use tenure abandon",
        )

    ready = condition(body, "Ready")
    said = [f"{note.reason}: {note.message}" for note in await notes_on(source, item) if note.warning][:1]
    if text(ready, "status") == "False" and text(ready, "message"):
        said.append(f"its Ready condition says: {text(ready, 'message')}")
    return Edge(finalizer, await source.once(("setter", finalizer, managers), explain), tuple(said))


async def signs_of_life(source: Source, finalizer: str, managers: tuple[str, ...]) -> list[str]:
    """The Leases and pods that can be tied to the controller, each with what ties it."""
    names = {name for name in managers if name not in _COMMON_MANAGERS and not name.startswith("kubectl")}
    domain = finalizer.partition("/")[0]
    signs = []
    for lease in await source.bodies("coordination.k8s.io", "Lease") or ():
        writers = names & {text(each, "manager") for each in items(lease, "metadata.managedFields")}
        if writers:
            signs += await _lease(source, lease, f"is written by {min(writers)} too")
        elif "." in domain and text(lease, "metadata.name").partition(".")[2] == domain:
            signs += await _lease(source, lease, "is named after the finalizer's domain")
    pods = source.catalog.kinds.get(("", "Pod"))
    if names and pods and not signs:
        listed = await source.readable(pods)
        named = [pod for pod in listed if names & {pod.meta.labels.get(label) for label in _NAME_LABELS}]
        signs += [
            f"{pod.ref} is labelled with that name, and {await _state(source, pod)}"
            for pod in named[:_MOST_SHOWN]
        ]
    return signs[: 2 * _MOST_SHOWN] or [
        "no Lease or pod can be tied to its controller, so it is unknown whether the controller runs"
    ]


async def _lease(source: Source, lease: Body, tie: str) -> list[str]:
    namespace, holder = text(lease, "metadata.namespace"), text(lease, "spec.holderIdentity")
    renewed, seconds = moment(lease, "spec.renewTime"), value(lease, "spec.leaseDurationSeconds")
    state = "has no holder"
    if holder and renewed:
        state = f"was last renewed at {renewed:%Y-%m-%d %H:%M:%S} UTC"
        # A dump does not say when it was taken.
        if source.live and isinstance(seconds, int):
            expired = (datetime.now(UTC) - renewed).total_seconds() > seconds
            state = f"{'has expired' if expired else 'is held'}: it {state}"
    signs = [f"Lease {namespace}/{text(lease, 'metadata.name')} {tie}, and {state}"]
    # client-go's holder is the host name, which is the pod's, then an underscore and a UUID.
    if "_" in holder:
        ref = Ref("", "Pod", namespace, holder.partition("_")[0])
        try:
            pod = await source.get(ref)
        except Unreadable:
            return signs
        signs.append(f"its holder {ref} {await _state(source, pod) if pod else 'does not exist'}")
    return signs


async def _state(source: Source, pod: Item) -> str:
    body = await source.body(pod)
    waiting = (text(each, "state.waiting.reason") for each in items(body, "status.containerStatuses"))
    state = "Terminating" if pod.deleting else next(filter(None, waiting), text(body, "status.phase"))
    return f"is {state or 'in an unknown state'}"
