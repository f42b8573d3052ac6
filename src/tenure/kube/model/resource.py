"""Kubernetes objects: their metadata, and the kind that a model stands for."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar
from urllib.parse import quote

from msgspec.structs import force_setattr

from tenure.kube.model.base import FrozenDict, Model, Problem, bare, fields_of

R = TypeVar("R", bound="Resource")

_EMPTY = FrozenDict()
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class OwnerReference(Model):
    """An entry of `metadata.ownerReferences`."""

    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool | None = None
    block_owner_deletion: bool | None = None

    @property
    def group(self) -> str:
        """The owner's API group; empty for the core group."""
        return self.api_version.rpartition("/")[0]


class Meta(Model):
    """The metadata that controllers need. It has no managedFields, which would triple the cache."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: Mapping[str, str] = _EMPTY
    annotations: Mapping[str, str] = _EMPTY
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[OwnerReference, ...] = ()

    def __post_init__(self) -> None:
        if self.labels is not _EMPTY:
            force_setattr(self, "labels", FrozenDict(self.labels) or _EMPTY)  # type: ignore[arg-type]
        if self.annotations is not _EMPTY:
            # kubectl's copy of the whole manifest is large, and for a Secret it holds the contents.
            kept = FrozenDict(self.annotations)
            dict.pop(kept, _LAST_APPLIED, None)
            force_setattr(self, "annotations", kept or _EMPTY)  # type: ignore[arg-type]


class Ref(NamedTuple):
    """Names an object of any kind. The namespace of a cluster-scoped one is empty."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclasses.dataclass(frozen=True)
class Column:
    """A column of `kubectl get`. A wide one shows only with `-o wide`."""

    name: str
    path: str
    type: Literal["string", "integer", "boolean", "date"] = "string"
    wide: bool = False


Conversion = Callable[[dict[str, Any]], dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class Version:
    """An older version of a kind. Each function takes a whole object as plain data, and returns one.

    They may change what they are given, need not set `apiVersion`, and raise a ValueError that names
    the field for an object that they cannot convert.
    """

    name: str
    _: dataclasses.KW_ONLY
    up: Conversion
    """From this version to the model's."""
    down: Conversion
    """From the model's version to this one. `up` must undo it, unless `keep_remainder` is set."""
    keep_remainder: bool = False
    """Keeps what a conversion loses in an annotation, from which the way back restores it."""
    model: type[Resource] | None = None
    """A class with the `spec` and `status` of this version, for its schema. It needs no `@resource`."""


@dataclasses.dataclass(frozen=True, eq=False)
class Kind:
    """Where the API server keeps the objects of one model, and what goes into their CRD."""

    model: type[Resource]
    group: str
    version: str
    name: str
    plural: str
    namespaced: bool = True
    origin: Literal["own", "foreign", "builtin"] = "own"
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    labels: Mapping[str, str] = _EMPTY
    older: tuple[Version, ...] = ()

    @functools.cached_property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def crd_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def sensitive(self) -> bool:
        """Whether only the metadata may be cached."""
        return (self.group, self.name) == ("", "Secret")

    @property
    def metadata_only(self) -> bool:
        """Whether the cache holds only the metadata, and an object is fetched when it is read."""
        return self.sensitive or not self.model.cache_contents

    @functools.cached_property
    def field_types(self) -> Mapping[str, Any]:
        return {f.name: bare(f.type) for f in fields_of(self.model)}

    def path(self, namespace: str = "", name: str = "") -> str:
        path = f"/apis/{self.api_version}" if self.group else f"/api/{self.version}"
        if namespace and self.namespaced:
            path += f"/namespaces/{_segment(namespace)}"
        return f"{path}/{self.plural}/{_segment(name)}" if name else f"{path}/{self.plural}"

    def ref(self, namespace: str, name: str) -> Ref:
        return Ref(self.group, self.name, namespace if self.namespaced else "", name)


def can_be_name(name: str) -> bool:
    """False for a name that no kind allows, which would change the meaning of a URL path."""
    return name not in ("", ".", "..") and "/" not in name and "%" not in name


def _segment(name: str) -> str:
    if not can_be_name(name):
        raise ValueError(f"{name!r} cannot be the name of a Kubernetes object")
    return quote(name, safe="")


class Resource(Model):
    """The base of every kind's model. Add `spec` and `status`, and decorate the class with `@resource`."""

    __kind__: ClassVar[Kind]
    cache_contents: ClassVar[bool] = True
    """False for a kind with many large objects, of which you `get` a few. Lists then have metadata only."""

    metadata: Meta

    @property
    def name(self) -> str:
        """`metadata.name`."""
        return self.metadata.name

    @property
    def namespace(self) -> str:
        """`metadata.namespace`; empty for a cluster-scoped object."""
        return self.metadata.namespace

    @property
    def deleting(self) -> bool:
        """Whether it has a deletion timestamp."""
        return self.metadata.deletion_timestamp is not None

    @property
    def ref(self) -> Ref:
        """Its group, kind, namespace and name, which print as `Bucket team/photos`."""
        return self.__kind__.ref(self.metadata.namespace, self.metadata.name)

    def problems(self) -> Iterable[Problem]:
        """The admission rules that a schema cannot express. Override it; it must not need a cluster."""
        return ()


def kind_of(model: type[Resource] | Resource) -> Kind:
    """What `@resource` declared, for a model or one of its objects.

    The result has `group`, `version`, `api_version`, `name`, `plural` and `namespaced`. Its
    `ref(namespace, name)` gives a `Ref`, and its `field_types` maps fields such as "spec" to their models.
    """
    if isinstance(model, Resource):
        return model.__kind__
    kind: Kind | None = vars(model).get("__kind__")
    if kind is None:
        raise TypeError(f'{model.__name__} names no kind; decorate it with @resource("example.com/v1")')
    return kind


def resource(
    api_version: str,
    *,
    kind: str | None = None,
    plural: str | None = None,
    namespaced: bool = True,
    foreign: bool = False,
    short_names: Sequence[str] = (),
    categories: Sequence[str] = (),
    columns: Sequence[Column] = (),
    labels: Mapping[str, str] = _EMPTY,
    older: Sequence[Version] = (),
) -> Callable[[type[R]], type[R]]:
    """Declares the kind that a model stands for; by default the one named like the class.

    A `foreign` kind has its CRD from another project. The model may cover only the fields that you
    read, and `tenure crds` prints a stand-in for it only on request. `labels` go on the CRD.
    Manifests in one of the `older` versions are read through its `up` function.
    """

    def declare(model: type[R]) -> type[R]:
        group, _, version = api_version.rpartition("/")
        name = kind or model.__name__
        model.__kind__ = Kind(
            model=model,
            group=group,
            version=version,
            name=name,
            plural=plural or plural_of(name.lower()),
            namespaced=namespaced,
            origin="builtin" if is_builtin(group) else "foreign" if foreign else "own",
            short_names=tuple(short_names),
            categories=tuple(categories),
            columns=tuple(columns),
            labels=dict(labels),
            older=tuple(older),
        )
        return model

    return declare


_BUILTIN_PREFIXES = frozenset(
    "admissionregistration apiextensions apiregistration certificates coordination discovery events "  # noqa: SIM905
    "flowcontrol.apiserver networking node rbac.authorization resource scheduling storage".split()
)


def is_builtin(group: str) -> bool:
    return "." not in group or group.removesuffix(".k8s.io") in _BUILTIN_PREFIXES


def plural_of(singular: str) -> str:
    if singular.endswith(("s", "x", "ch", "sh")):
        return singular + "es"
    if singular.endswith("y") and singular[-2:-1] not in "aeiou":
        return singular[:-1] + "ies"
    return singular + "s"
