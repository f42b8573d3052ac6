"""The metadata by which an object says what may become of its resources, and who is using it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Held

DELETION_POLICY = "tenure.dev/deletion-policy"
"""A person's word: `retain` keeps every resource, `protect` makes a deletion wait, and `delete` lets those
resources go that the object did not make."""
MOVED_TO = "tenure.dev/moved-to"
RETAINED_FOR = "tenure.dev/retained-for"
"""Lists the objects for whose sake this one keeps its resources: an owner that retains, and users that have
retained a resource, which may live inside this object's."""
ORPHANED = "tenure.dev/orphaned"
"""The object was deleted with `--cascade=orphan`. Kubernetes shows that only for a moment."""
GUARD_PREFIX = "in-use.tenure.dev/"
"""A guard is a finalizer, and an annotation of the same name that lists the other namespaces of its users."""

_POLICIES = (DELETION_POLICY, "services.k8s.aws/deletion-policy")
_READ_ONLY = "services.k8s.aws/read-only"
_LONGEST_LIST = 32_000


def is_annotated(annotations: Mapping[str, str], policy: str) -> bool:
    """Whether a person has put this policy on the object itself, in Tenure's annotation or in ACK's."""
    return any(annotations.get(key) == policy for key in _POLICIES)


def policy_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    """The annotations that have a say in what becomes of the object's resources."""
    keys = RETAINED_FOR, *_POLICIES, _READ_ONLY, MOVED_TO
    return {key: annotations[key] for key in keys if key in annotations}


def keeping_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    """The annotations without which deleting the object would destroy more."""
    return {
        key: value
        for key, value in annotations.items()
        if key == RETAINED_FOR
        or (key in _POLICIES and value in ("retain", "protect"))
        or (key == _READ_ONLY and value.lower() != "false")
    }


def is_kept(entry: Entry, annotations: Mapping[str, str], *, stateful: bool = True) -> bool:
    """Whether the object's teardown would retain the resource, as far as stored data shows."""
    found = isinstance(entry.state, Held) and not entry.is_made and not is_annotated(annotations, "delete")
    retains = any(value != "protect" for value in keeping_annotations(annotations).values())
    return entry.policy != "delete" or retains or (stateful and found)


def protections(
    annotations: Mapping[str, str], finalizers: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The annotations and finalizers that come back with a ledger which `kubectl replace` has dropped."""
    of_guards = {key: value for key, value in annotations.items() if key.startswith(GUARD_PREFIX)}
    guards = [name for name in finalizers if name.startswith(GUARD_PREFIX)]
    return keeping_annotations(annotations) | of_guards, guards


def with_retained(listed: str | None, item: str) -> str:
    """The value of `RETAINED_FOR` with a further item. Past a limit, one word stands for all the rest."""
    items = listed.split(", ") if listed else []
    fits = len(listed or "") < _LONGEST_LIST or item in items
    return ", ".join(dict.fromkeys([*items, item if fits else "others"]))


def without_retained(listed: str, ended: Collection[str]) -> str | None:
    """The value of `RETAINED_FOR` without some items. Each is given whole, or by what follows its `=`."""
    items = listed.split(", ")
    return ", ".join(i for i in items if i not in ended and i.rpartition("=")[2] not in ended) or None
