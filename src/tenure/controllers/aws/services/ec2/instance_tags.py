"""Tenure's own tags on an instance whose metadata service shows tags. EC2 allows no slash in their keys.

Such an instance has `services.k8s.aws:NAME` for `services.k8s.aws/NAME`. Only its driver sees that.
"""

from __future__ import annotations

from collections.abc import Mapping

from tenure.controllers.aws.models.annotations import PREFIX
from tenure.controllers.aws.models.shapes import Data

_WITH_COLON = PREFIX.replace("/", ":")


def needs_colons(instance: Data) -> bool:
    if instance.get("MetadataOptions", {}).get("InstanceMetadataTags") == "enabled":
        return True
    return any(tag["Key"].startswith(_WITH_COLON) for tag in instance.get("Tags", ()))


def with_colon(key: str) -> str:
    return _WITH_COLON + key.removeprefix(PREFIX) if key.startswith(PREFIX) else key


def with_colons(tags: Mapping[str, str]) -> dict[str, str]:
    return {with_colon(key): value for key, value in tags.items()}


def with_slashes(tags: Mapping[str, str]) -> dict[str, str]:
    return {
        PREFIX + key.removeprefix(_WITH_COLON) if key.startswith(_WITH_COLON) else key: value
        for key, value in tags.items()
    }
