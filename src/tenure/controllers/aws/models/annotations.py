"""ACK's annotations on an object."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import msgspec

from tenure import Failure, Problem, Resource

PREFIX = "services.k8s.aws/"
ADOPTION_POLICY = PREFIX + "adoption-policy"
ADOPTION_FIELDS = PREFIX + "adoption-fields"
ADOPTED = PREFIX + "adopted"
READ_ONLY = PREFIX + "read-only"
DELETION_POLICY = PREFIX + "deletion-policy"
REGION = PREFIX + "region"
IGNORE_FIELD_DRIFT = PREFIX + "ignore-field-drift"
IGNORE_FIELDS = "tenure.dev/ignore-fields"
OUTCOME = "tenure.dev/outcome"

_CHOICES = {ADOPTION_POLICY: ("adopt", "adopt-or-create"), DELETION_POLICY: ("delete", "retain")}


def annotation_problems(annotations: Mapping[str, str]) -> Iterator[Problem]:
    for key, choices in _CHOICES.items():
        if key in annotations and annotations[key] not in choices:
            yield Problem(
                f"annotation {key}", f"{annotations[key][:80]!r} is neither {' nor '.join(choices)}"
            )
    if annotations.get(READ_ONLY, "false").lower() not in ("true", "false"):
        yield Problem(f"annotation {READ_ONLY}", f"{annotations[READ_ONLY][:80]!r} is neither true nor false")


def is_true(obj: Resource, key: str) -> bool:
    return obj.metadata.annotations.get(key, "").lower() == "true"


def allows_data_loss(obj: Resource | None) -> bool:
    """Whether a person has said `delete` on this very object, and not just as a default."""
    annotations = obj.metadata.annotations if obj else {}
    return "delete" in (annotations.get(DELETION_POLICY), annotations.get("tenure.dev/deletion-policy"))


def adoption_fields(obj: Resource) -> dict[str, str]:
    text = obj.metadata.annotations.get(ADOPTION_FIELDS, "").strip()
    try:
        return msgspec.json.decode(text or "{}", type=dict[str, str])
    except msgspec.DecodeError as error:
        raise bad_adoption(f"is not a JSON object of strings: {error}") from None


def adoption_field(obj: Resource, key: str) -> str:
    if value := adoption_fields(obj).get(key):
        return value
    raise bad_adoption(f'must name the resource, as in {{"{key}": "..."}}')


def bad_adoption(why: str) -> Failure:
    return Failure("InvalidAnnotation", f"annotation {ADOPTION_FIELDS} {why}", permanent=True)
