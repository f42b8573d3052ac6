"""The `*Ref` fields of a spec: replacing them with IDs, and finding who refers to an object."""

from __future__ import annotations

import contextlib
import functools
import operator
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from tenure import Context, Failure, Handle, Index, Model, NotInstalled, Ref, Resource, Wait, kind_of, replace
from tenure.controllers.aws.models.catalog import group_of
from tenure.controllers.aws.models.foreign import foreign_model
from tenure.controllers.aws.models.linked import Target
from tenure.controllers.aws.models.objects import AckResource, Link, ObjectName, Reference
from tenure.controllers.aws.models.shapes import wire_name

M = TypeVar("M", bound=Model)


class Unresolved(Wait):
    """A reference has no ID yet. If it is `hopeless`, someone has to edit an object or a flag."""

    def __init__(self, message: str, *, hopeless: bool = False) -> None:
        super().__init__("ReferenceUnresolved", message)
        self.hopeless = hopeless


class Links:
    """How the kinds refer to each other."""

    def __init__(self, models: Sequence[type[AckResource]]) -> None:
        self._served = {(kind_of(model).group, kind_of(model).name): model for model in models}
        self._users = {model: Index(model, self.referred_by) for model in models}

    def model_of(self, target: Target) -> type[AckResource]:
        served = self._served.get((group_of(target.service), target.kind))
        return served or foreign_model(target.service, target.kind)

    def targets(self, model: type[AckResource]) -> list[type[AckResource]]:
        return list(dict.fromkeys(map(self.model_of, _linked_kinds(kind_of(model).field_types["spec"]))))

    def user_kinds(self, model: type[AckResource]) -> list[type[AckResource]]:
        return [user for user in self._users if model in self.targets(user)]

    def referred_by(self, obj: AckResource) -> set[Ref]:
        return {
            kind_of(self.model_of(link.target)).ref(
                given.source.namespace or obj.namespace, given.source.name
            )
            for link, given in _references(obj.spec)
            if given.source and given.source.name
        }

    def values_for(self, obj: AckResource) -> list[str]:
        """What references to this object can stand for, such as its ARN."""
        values = (_value_of(obj, target) for target in self._leading_to[type(obj)])
        return [value for value in values if value]

    def with_references(self, value: M, name_of: Callable[[type[Resource], str], str | None]) -> M:
        """The reverse of `Resolver.resolve`. A list keeps its IDs unless every one of them has an object."""
        changes: dict[str, Any] = {}
        for name in value.__struct_fields__:
            inner = getattr(value, name)
            if isinstance(inner, Model):
                changes[name] = self.with_references(inner, name_of)
            elif inner and isinstance(inner, tuple) and isinstance(inner[0], Model):
                changes[name] = tuple(self.with_references(item, name_of) for item in inner)
        for name, link in _links_of(value).items():
            given = getattr(value, link.fills)
            ids = given if isinstance(given, tuple) else [given] if given else []
            names = [name_of(self.model_of(link.target), id) for id in ids if _is_an_identity(link.target)]
            if names and all(names):
                references = tuple(Reference(source=ObjectName(name=each)) for each in names)
                many = isinstance(given, tuple)
                changes |= (
                    {name: references, link.fills: ()} if many else {name: references[0], link.fills: None}
                )
        return replace(value, **changes)

    @functools.cached_property
    def _leading_to(self) -> Mapping[type[AckResource], list[Target]]:
        specs = (kind_of(model).field_types["spec"] for model in self._users)
        targets = dict.fromkeys(
            each for spec in specs for each in _linked_kinds(spec) if _is_an_identity(each)
        )
        return {model: [each for each in targets if self.model_of(each) is model] for model in self._users}

    async def as_last_known(self, obj: AckResource, reader: Context | Handle[Any]) -> Any:
        """The spec, with the value of each top-level reference that has one, whatever its target's state."""
        values = {}
        for name, link in _links_of(obj.spec).items():
            source = getattr(getattr(obj.spec, name), "source", None)
            if source and source.name and not getattr(obj.spec, link.fills):
                with contextlib.suppress(NotInstalled, Failure):
                    model, namespace = self.model_of(link.target), source.namespace or obj.namespace
                    target = await reader.get(model, source.name, namespace=namespace)
                    values[link.fills] = _value_of(target, link.target) if target else None
        return replace(obj.spec, **values)

    async def users(self, model: type[AckResource], at: Handle[Any]) -> list[AckResource]:
        """The objects that refer to the handle's owner. Deleting one of them reconciles the owner."""
        return await self._users_of(model, at.owner, at) if at.owner.name else []

    async def referring_to(self, obj: AckResource, ctx: Context) -> list[AckResource]:
        """The same for a living object, which a new user reconciles."""
        return await self._users_of(type(obj), obj.ref, ctx)

    async def _users_of(
        self, model: type[AckResource], ref: Ref, reader: Context | Handle[Any]
    ) -> list[AckResource]:
        found: list[AckResource] = []
        for kind in self.user_kinds(model):
            found += await reader.list(self._users[kind], ref)
        return [user for user in found if user.ref != ref]


class Resolver:
    """Resolves the references of one object. A mutual one without an ID stays, and is noted in `open`."""

    def __init__(
        self, links: Links, obj: AckResource, ctx: Context, *, cross_namespace: bool, exists: bool
    ) -> None:
        self.open: list[Unresolved] = []
        self._links, self._obj, self._ctx = links, obj, ctx
        self._cross_namespace, self._exists = cross_namespace, exists

    async def resolve(self, value: M, path: str = "spec") -> M:
        changes: dict[str, Any] = {}
        links = _links_of(value)
        for name in value.__struct_fields__:
            inner = getattr(value, name)
            if name in links:
                changes |= await self._fill(value, name, links[name], path)
            elif any(_references(inner)):
                place = f"{path}.{wire_name(type(value), name)}"
                if isinstance(inner, Model):
                    changes[name] = await self.resolve(inner, place)
                else:
                    changes[name] = tuple(
                        [await self.resolve(x, f"{place}[{i}]") for i, x in enumerate(inner)]
                    )
        return replace(value, **changes)

    async def _fill(self, holder: Model, name: str, link: Link, path: str) -> dict[str, Any]:
        given, direct = getattr(holder, name), getattr(holder, link.fills)
        place, other = (f"{path}.{wire_name(type(holder), each)}" for each in (name, link.fills))
        if given and direct:
            raise Unresolved(f"give either {place} or {other}, not both")
        if not given:
            if link.required and not direct:
                raise Unresolved(f"give {place} or {other}")
            return {}
        if link.at_create and self._exists:
            return {}
        try:
            if isinstance(given, tuple):
                return {name: (), link.fills: tuple([await self._id(each, link, place) for each in given])}
            return {name: None, link.fills: await self._id(given, link, place)}
        except Unresolved as wait:
            if wait.hopeless or not link.mutual:
                raise
            self.open.append(wait)
            return {}

    async def _id(self, reference: Reference, link: Link, place: str) -> str | None:
        """None for a mutual reference to the object itself, which is the same as giving none."""
        if not (reference.source and reference.source.name):
            raise Unresolved(f"{place}.from.name is missing")
        model = self._links.model_of(link.target)
        ref = kind_of(model).ref(reference.source.namespace or self._obj.namespace, reference.source.name)
        if ref.namespace != self._obj.namespace and not self._cross_namespace:
            raise Unresolved(f"{place}: {ref} needs --enable-cross-namespace", hopeless=True)
        if ref == self._obj.ref and link.mutual:
            return None
        try:
            target = await self._ctx.get(model, ref.name, namespace=ref.namespace)
        except (NotInstalled, Failure) as error:
            raise Unresolved(f"{place}: {error}") from None
        if target is None:
            raise Unresolved(f"{place}: {ref} does not exist")
        if target.deleting and not link.at_create:
            raise Unresolved(f"{place}: {ref} is being deleted")
        value = _value_of(target, link.target)
        if value and (link.mutual or target.deleting):
            return value
        if target.status and target.status.holds("ACK.Terminal"):
            raise Unresolved(f"{place}: {ref} has a terminal error", hopeless=not link.mutual)
        if not (value and target.status and target.status.holds("ACK.ResourceSynced")):
            raise Unresolved(f"{place}: {ref} is not synced yet")
        return value


def wait_for(users: Sequence[AckResource], why: str) -> None:
    """For `check_users`, where AWS itself does not refuse to delete what is in use."""
    if users:
        names = ", ".join(sorted(str(user.ref) for user in users)[:5])
        raise Wait("InUse", f"waiting for {names} to stop referring to this object: {why}", seconds=60)


def _is_an_identity(target: Target) -> bool:
    """A queue whose policy happens to equal an IAM policy's text does not depend on that policy."""
    return target.value.startswith("status.") or target.value.endswith("name")


def _value_of(obj: AckResource, target: Target) -> str | None:
    try:
        value: str | None = operator.attrgetter(target.value)(obj)
    except AttributeError:  # It has no status yet.
        return None
    return value


def has_references(spec: object) -> bool:
    return any(_references(spec))


def _references(value: object) -> Iterator[tuple[Link, Reference]]:
    if isinstance(value, tuple):
        for item in value:
            yield from _references(item)
    elif isinstance(value, Model):
        links = _links_of(value)
        for name in value.__struct_fields__:
            inner = getattr(value, name)
            if name not in links:
                yield from _references(inner)
            elif inner:
                yield from ((links[name], each) for each in (inner if isinstance(inner, tuple) else [inner]))


@functools.cache
def _hints(model: type) -> Mapping[str, Any]:
    return typing.get_type_hints(model, include_extras=True)


def _links_of(value: Model) -> Mapping[str, Link]:
    model: type = type(value)
    return _links_in(model)


@functools.cache
def _links_in(model: type) -> Mapping[str, Link]:
    extras = {name: getattr(hint, "__metadata__", ()) for name, hint in _hints(model).items()}
    return {name: extra for name, found in extras.items() for extra in found if isinstance(extra, Link)}


@functools.cache
def _linked_kinds(hint: Any) -> tuple[Target, ...]:
    if isinstance(hint, Link):
        return (hint.target,)
    is_model = isinstance(hint, type) and issubclass(hint, Model)
    parts = _hints(hint).values() if is_model else typing.get_args(hint)
    return tuple(dict.fromkeys(kind for part in parts for kind in _linked_kinds(part)))
