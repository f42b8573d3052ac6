"""The metadata by which an object says what may become of its resources, and who is using it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

DELETION_POLICY = "tenure.dev/deletion-policy"
"""A person's word: `retain` keeps every resource, and `delete` lets those go that the object did not make."""
RETAINED_FOR = "tenure.dev/retained-for"
"""Lists the objects for whose sake this one keeps its resources: an owner that retains, and users that have
retained a resource, which may live inside this object's."""
ORPHANED = "tenure.dev/orphaned"
"""The object was deleted with `--cascade=orphan`. Kubernetes shows that only for a moment."""
GUARD_PREFIX = "in-use.tenure.dev/"
"""A guard is a finalizer, and an annotation of the same name that lists the other namespaces of its users."""

_POLICIES = (DELETION_POLICY, "services.k8s.aws/deletion-policy")
_READ_ONLY = "services.k8s.aws/read-only"
_MOST_LISTED = 10


def is_annotated(annotations: Mapping[str, str], policy: str) -> bool:
    """Whether a person has put this policy on the object itself, in Tenure's annotation or in ACK's."""
    return any(annotations.get(key) == policy for key in _POLICIES)


def keeping_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    """The annotations without which deleting the object would destroy more."""
    return {
        key: value
        for key, value in annotations.items()
        if key == RETAINED_FOR
        or (key in _POLICIES and value == "retain")
        or (key == _READ_ONLY and value.lower() != "false")
    }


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
    return ", ".join(
        dict.fromkeys([*items, item if len(items) < _MOST_LISTED or item in items else "others"])
    )


def without_retained(listed: str, markers: Collection[str]) -> str | None:
    """The value of `RETAINED_FOR` once the resources with these markers have an object again."""
    return ", ".join(item for item in listed.split(", ") if item.rpartition("=")[2] not in markers) or None
