"""The metadata by which an object says what may become of its resources, and who is using it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

DELETION_POLICY = "tenure.dev/deletion-policy"
"""A person's word: `retain` keeps every resource, and `delete` lets those go that the object did not make."""
RETAINED_FOR = "tenure.dev/retained-for"
"""Names a former user of this object that retained a resource. That resource may live inside this one's."""
ORPHANED = "tenure.dev/orphaned"
"""The object was deleted with `--cascade=orphan`. Kubernetes shows that only for a moment."""
GUARD_PREFIX = "in-use.tenure.dev/"
"""A guard is a finalizer, and an annotation of the same name that lists the other namespaces of its users."""

_POLICIES = (DELETION_POLICY, "services.k8s.aws/deletion-policy")


def is_annotated(annotations: Mapping[str, str], policy: str) -> bool:
    """Whether a person has put this policy on the object itself, in Tenure's annotation or in ACK's."""
    return any(annotations.get(key) == policy for key in _POLICIES)


def protections(
    annotations: Mapping[str, str], finalizers: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The annotations and finalizers that come back with a ledger which `kubectl replace` has dropped."""
    kept = {
        key: value
        for key, value in annotations.items()
        if (key in _POLICIES and value == "retain") or key.startswith((RETAINED_FOR, GUARD_PREFIX))
    }
    return kept, [name for name in finalizers if name.startswith(GUARD_PREFIX)]
