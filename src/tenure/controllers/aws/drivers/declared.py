"""The requests of a kind, as data. A kind overrides a method here only where AWS departs from the pattern."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tenure import Model
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, change, request_about
from tenure.controllers.aws.drivers.comparing import is_alias, same_json, same_key, same_policy
from tenure.controllers.aws.drivers.kind import AwsKind, Found, P
from tenure.controllers.aws.models.shapes import Data, given, wire_name
from tenure.controllers.aws.models.tags import Tag


class TagCalls(NamedTuple):
    put: str
    remove: str
    target: str
    """The parameter that names the resource. It is the ARN, unless the description has this key."""
    read: str = ""
    """Only if the description lacks the tags."""


class Read(NamedTuple):
    """A further request about the resource."""

    operation: str
    key: str
    """Of the value in the reply."""
    unset: tuple[str, ...] = ()
    """The codes that mean that there is no value."""
    paged: bool = False


class DeclaredKind(AwsKind[P]):
    creates: ClassVar[tuple[str, str]]
    """The operation, and the key of the resource or its ID in the reply. Not needed with a `make`."""
    deletes: ClassVar[str]
    tag_calls: ClassVar[TagCalls]
    named_by: ClassVar[tuple[str, ...]] = ()
    """The keys of the description that name the resource in a request."""
    renames: ClassVar[Mapping[str, str]] = {}
    """By spec field: AWS's name for it, where that has other words."""
    further: ClassVar[Mapping[str, Read]] = {}
    """What is added to the description, by key."""
    updates: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """By operation: the spec fields that it changes. A field that is left out is left alone."""
    resetting: ClassVar[tuple[str, ...]] = ()
    """The operations in `updates` that reset what they are not given."""
    clears: ClassVar[Mapping[str, str]] = {}
    """By spec field: the operation that removes its value, once the field is emptied or dropped."""
    policies: ClassVar[tuple[str, ...]] = ()
    """Spec fields that are compared as IAM policies."""
    documents: ClassVar[tuple[str, ...]] = ()
    """Spec fields that are compared as JSON."""
    kms_keys: ClassVar[tuple[str, ...]] = ()
    """Spec fields that name a KMS key, which AWS shows as its ARN."""

    def naming(self, found: Found) -> Data:
        return {key: found.data[key] for key in self.named_by}

    def call(self, found: Found, operation: str, /, **parameters: Any) -> Callable[[Aws], Awaitable[Data]]:
        return request_about(self.naming(found), operation, **parameters)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {key: await self.fetch(aws, found, read) for key, read in self.further.items()}

    async def fetch(self, aws: Aws, found: Found, read: Read) -> Any:
        names = await aws.taken_by(read.operation, self.naming(found))
        if read.paged:
            return await aws.all(read.operation, read.key, **names)
        return (await aws.unless(read.unset, read.operation, **names) or {}).get(read.key)

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> P:
        renamed = {field: found.data[name] for field, name in self.renames.items() if name in found.data}
        return super().spec_of(dataclasses.replace(found, data=found.data | renamed), tags)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if want and field in self.policies:
            return same_policy(want, have)
        if want and field in self.documents:
            return same_json(want, have)
        if want and field in self.kms_keys:
            return same_key(want, have) or (is_alias(want) and str(have).endswith(want))
        return super().same(field, want, have)

    def listed(self, spec: P) -> set[str]:
        return {wire_name(type(spec), name) for name in self.clears if getattr(spec, name)}

    def create_fields(self, spec: P) -> Data:
        return self.parameters(given(spec))

    def parameters(self, fields: Data) -> Data:
        return {self.renames.get(name, name): value for name, value in fields.items()}

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if remove:
            await aws(self.tag_calls.remove, **self.tag_target(found.data), TagKeys=remove)
        if put:
            await aws(self.tag_calls.put, **self.tag_target(found.data), Tags=dict(put))

    def tag_target(self, data: Data) -> Data:
        return {self.tag_calls.target: data.get(self.tag_calls.target) or data[self.arn_key]}

    def changes(self, spec: P, found: Found) -> Iterator[AwsFix]:
        if not self.updates:
            return
        have = self.spec_of(found, ())
        for operation, names in self.updates.items():
            yield from self._update(operation, names, spec, have, found)
        for name, operation in self.clears.items():
            field, want, actual = wire_name(type(spec), name), getattr(spec, name), getattr(have, name)
            if actual and not want and (want is not None or field in found.memo.listed):
                yield change(field, actual, None, self.call(found, operation))

    def _update(
        self, operation: str, names: Sequence[str], spec: Model, have: Model, found: Found
    ) -> Iterator[AwsFix]:
        edit, values = Edit(), {}
        for name in names:
            want, actual = getattr(spec, name), getattr(have, name)
            if (want or name not in self.clears) and not self.same(name, want, actual):
                edit.add(wire_name(type(spec), name), actual, want)
                values[name] = want
            elif operation in self.resetting and actual != ():
                values[name] = actual
        if edit.differences:
            yield AwsFix(edit.differences, self.call(found, operation, **self.parameters(values)))

    async def remove(self, aws: Aws, found: Found) -> None:
        await self.call(found, self.deletes)(aws)


def first(reply: Data, key: str) -> Any:
    """The reply's value, or the first of its list. An empty key stands for the whole reply."""
    value = reply.get(key) if key else reply
    return next(iter(value), None) if isinstance(value, list) else value
