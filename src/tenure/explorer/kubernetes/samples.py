"""A scenario without a file: a project's CRDs and samples, and the command that starts its manager."""

from __future__ import annotations

import dataclasses
import graphlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tenure.explorer.kubernetes.sources import objects_in
from tenure.explorer.kubernetes.webhooks import CONFIGURATIONS, without_conversion
from tenure.explorer.scenario import Object, Scenario
from tenure.kube.errors import TenureError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Samples(Scenario):
    """Its steps are learnt from a first run."""

    samples: Sequence[Object]


def definitions_in(paths: Sequence[Path], *, webhooks: bool) -> list[Object]:
    """The CRDs, and the webhook configurations: also those that kubebuilder keeps beside `config/crd`."""
    found = [obj for path in paths for obj in objects_in(path)]
    if not webhooks:
        return [without_conversion(obj) for obj in found if obj.get("kind") not in CONFIGURATIONS]
    if not any(obj.get("kind") in CONFIGURATIONS for obj in found):
        folders = [folder for path in paths for folder in [path.resolve(), *path.resolve().parents][:3]]
        beside = {
            folder.parent / "webhook/manifests.yaml": None for folder in folders if folder.name == "crd"
        }
        found += [obj for file in beside if file.is_file() for obj in objects_in(file)]
    return found


def samples_in(paths: Sequence[Path]) -> list[Object]:
    """Without Namespaces, because everything goes into the plan's own."""
    found: dict[tuple[str, ...], Object] = {}
    for path in paths:
        for obj in objects_in(path):
            metadata = obj.get("metadata")
            name = metadata.get("name") if isinstance(metadata, dict) else None
            if not all(
                isinstance(part, str) and part for part in (obj.get("apiVersion"), obj.get("kind"), name)
            ):
                raise TenureError(f"{path}: each sample needs an apiVersion, a kind and a metadata.name")
            if found.setdefault((obj["apiVersion"].rpartition("/")[0], obj["kind"], str(name)), obj) != obj:
                raise TenureError(
                    f"{path}: two samples are both {obj['kind']} {name}; rename or leave out one"
                )
    samples = [obj for key, obj in found.items() if key[:2] != ("", "Namespace")]
    if not samples:
        raise TenureError(f"there is nothing to apply in {', '.join(map(str, paths))}")
    return samples


def in_order(samples: Sequence[Object]) -> list[Object]:
    """Each after those whose names it mentions. Where that goes in a circle, as they were given."""
    names = [obj["metadata"]["name"] for obj in samples]
    needs = {}
    for i, obj in enumerate(samples):
        metadata = {**obj["metadata"], "name": None}
        mentioned = set(strings_in({**obj, "metadata": metadata}))
        needs[i] = [
            j
            for j, other in enumerate(samples)
            # An object often repeats its own name, so the same name counts only together with the kind.
            if j != i and names[j] in mentioned and (names[j] != names[i] or other["kind"] in mentioned)
        ]
    try:
        return [samples[i] for i in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        return list(samples)


def confined(samples: Sequence[Object], cluster_scoped: Collection[str]) -> list[Object]:
    """For one plan: in its namespace, with that in the names of cluster-scoped kinds, references included."""
    namespaces = {"default", *(obj["metadata"].get("namespace") for obj in samples)} - {None}
    shared = [obj for obj in samples if obj["kind"] in cluster_scoped and "$" not in obj["metadata"]["name"]]
    renamed = {(obj["kind"], obj["metadata"]["name"]) for obj in shared}
    # A reference that gives no kind could mean a namespaced object of that name.
    certain = {name for _, name in renamed} - {
        obj["metadata"]["name"] for obj in samples if obj not in shared
    }

    def rewritten(value: Any, key: str, kind: object) -> Any:
        if isinstance(value, Mapping):
            kind = value.get("kind", kind if key == "metadata" else None)
            return {k: rewritten(item, k, kind) for k, item in value.items()}
        if isinstance(value, list):
            return [rewritten(item, key, None) for item in value]
        if not isinstance(value, str):
            return value
        if key == "namespace" and value in namespaces:
            return "$namespace"
        is_reference = key.lower().endswith(("name", "ref")) and "/" not in key
        if is_reference and ((kind, value) in renamed if isinstance(kind, str) else value in certain):
            return f"{value}-$namespace"
        return value

    return [rewritten(obj, "", None) for obj in samples]


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(item)
