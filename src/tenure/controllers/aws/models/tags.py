"""The tags that a resource should have: the defaults, the user's and the marker."""

from __future__ import annotations

import fnmatch
import functools
import importlib.metadata
import re
from collections.abc import Collection, Iterable, Mapping

from tenure import Resource
from tenure.controllers.aws.models.shapes import Data, Shape

MARKER = "services.k8s.aws/tenure-marker"
"""The tag that proves ownership. Tools that ignore ACK's own tags do so by this prefix."""
OLD_MARKER = "tenure.dev/marker"
"""The key that release 0.1.0 wrote. A resource that has it keeps it."""
MARKERS = MARKER, OLD_MARKER
ORIGINAL = "services.k8s.aws/tenure-original"
"""On a stateful resource, a digest of its own ID. A restored or cloned one carries its source's."""

DEFAULT_TAGS = (
    "services.k8s.aws/controller-version=%CONTROLLER_SERVICE%-%CONTROLLER_VERSION%",
    "services.k8s.aws/namespace=%K8S_NAMESPACE%",
)


class Tag(Shape):
    key: str | None = None
    value: str | None = None


def marker_key(tags: Mapping[str, str]) -> str:
    return OLD_MARKER if OLD_MARKER in tags else MARKER


def marker_in(tags: Mapping[str, str]) -> str | None:
    return tags.get(marker_key(tags))


def default_tags(templates: Mapping[str, str], obj: Resource, service: str) -> dict[str, str]:
    values = {
        "%CONTROLLER_SERVICE%": service,
        "%CONTROLLER_VERSION%": _version(),
        "%K8S_NAMESPACE%": obj.namespace,
        "%K8S_RESOURCE_NAME%": obj.name,
        "%K8S_RESOURCE_KIND%": obj.ref.kind,
        "%MANAGED_BY%": obj.metadata.labels.get("app.kubernetes.io/managed-by", ""),
        "%KRO_VERSION%": obj.metadata.labels.get("kro.run/kro-version", ""),
    }
    expanded = {
        key: re.sub("|".join(values), lambda match: values[match[0]], template)
        for key, template in templates.items()
    }
    return {key: value for key, value in expanded.items() if value}


def tag_changes(
    have: Mapping[str, str], want: Mapping[str, str], ignored: Collection[str] = ()
) -> tuple[dict[str, str], list[str]]:
    """The tags to set and the keys to remove. AWS's own tags stay, and so do the `ignored` ones."""
    put = {key: value for key, value in want.items() if have.get(key) != value}
    return put, [key for key in have if key not in want and not _matches(key, ("aws:*", *ignored))]


def user_tags(
    have: Mapping[str, str], defaults: Collection[str], ignored: Collection[str] = ()
) -> tuple[Tag, ...]:
    """The tags that belong in a spec."""
    return tuple(
        Tag(key=key, value=value)
        for key, value in sorted(have.items())
        if key not in defaults and not _matches(key, ("aws:*", "services.k8s.aws/*", *MARKERS, *ignored))
    )


def as_tags(tags: Mapping[str, str]) -> tuple[Tag, ...]:
    return tuple(Tag(key=key, value=value) for key, value in tags.items())


def from_pairs(pairs: Iterable[Data]) -> dict[str, str]:
    return {pair["Key"]: pair.get("Value", "") for pair in pairs}


def tags_of(reply: Data) -> dict[str, str]:
    """The tags in a description or a reply, in any of the forms that the services use."""
    tags = reply.get("Tags") or reply.get("tags") or reply.get("TagList") or {}
    if isinstance(tags, Mapping):
        return dict(tags)
    return from_pairs({name.removeprefix("Tag"): value for name, value in pair.items()} for pair in tags)


def to_pairs(tags: Mapping[str, str]) -> list[Data]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def _matches(key: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(key, pattern) for pattern in patterns)


@functools.cache
def _version() -> str:
    return importlib.metadata.version("tenure")
