"""What roles, users and groups share: managed and inline policies, and for the first two a boundary."""

from __future__ import annotations

import abc
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple
from urllib.parse import unquote, unquote_plus

from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, all_or_none, change, with_room
from tenure.controllers.aws.drivers.comparing import same_policy
from tenure.controllers.aws.drivers.kind import Found, P
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.iam.driver import IamDriver, as_text


class PolicyCalls(NamedTuple):
    list_attached: str
    attach: str
    detach: str
    list_inline: str
    get: str
    put: str
    delete: str

    @classmethod
    def of(cls, noun: str) -> PolicyCalls:
        """IAM names them alike for a `Role`, a `User` and a `Group`."""
        managed = f"ListAttached{noun}Policies", f"Attach{noun}Policy", f"Detach{noun}Policy"
        return cls(
            *managed, f"List{noun}Policies", f"Get{noun}Policy", f"Put{noun}Policy", f"Delete{noun}Policy"
        )


class PrincipalDriver(IamDriver[P]):
    policy_calls: ClassVar[PolicyCalls]
    boundary_calls: ClassVar[tuple[str, str]]
    """The operations that set and remove it."""
    moves: ClassVar[str] = ""
    """The operation that changes the path. A role has none."""

    async def read_more(self, aws: Aws, found: Found) -> Data:
        calls, names = self.policy_calls, self.naming(found)
        attached = await aws.all(calls.list_attached, "AttachedPolicies", **names)
        inline = {
            name: as_text((await aws(calls.get, PolicyName=name, **names))["PolicyDocument"])
            for name in await aws.all(calls.list_inline, "PolicyNames", **names)
        }
        return {"Policies": sorted(each["PolicyArn"] for each in attached), "InlinePolicies": inline or None}

    def spec_fields(self, data: Data) -> Data:
        boundary = data.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
        return {"permissions_boundary": boundary} if "permissions_boundary" in self.safeguards else {}

    def safest(self, field: str, spec: P, have: P) -> object:
        want = getattr(spec, field)
        return want or getattr(have, field) or want

    def changes(self, spec: P, found: Found) -> Iterator[AwsFix]:
        """A boundary comes before any grant and goes last, and policies come before others go."""
        actual = self.spec_of(found, ())
        want, have = (getattr(each, "permissions_boundary", None) for each in (spec, actual))
        boundary = partial(change, "permissionsBoundary", have)
        if want and want != have:
            yield boundary(want, self.call(found, self.boundary_calls[0], PermissionsBoundary=want))
        yield from super().changes(spec, found)
        yield from self._policy_changes(spec, actual, found)
        old_path, path = found.data["Path"], getattr(spec, "path", None)
        if self.moves and path and path != old_path:
            yield change("path", old_path, path, self.call(found, self.moves, NewPath=path))
        if have and not want:
            yield boundary(None, self.call(found, self.boundary_calls[1]))

    def _policy_changes(self, spec: Any, have: Any, found: Found) -> Iterator[AwsFix]:
        calls, call = self.policy_calls, partial(self.call, found)
        before, after = have.inline_policies or {}, _documents(spec)
        # What goes early to make room is taken out of these.
        unwanted = [arn for arn in have.policies if arn not in spec.policies]
        unwanted_inline = sorted(before.keys() - after.keys())

        async def attach(aws: Aws, arn: str) -> None:
            spare = [self._detaching(found, old) for old in unwanted[-1:]]
            if await with_room(aws, call(calls.attach, PolicyArn=arn), "LimitExceeded", spare):
                unwanted.pop()

        async def put(aws: Aws, name: str) -> None:
            spare = [self._deleting(found, old, before[old]) for old in unwanted_inline]
            send = call(calls.put, PolicyName=name, PolicyDocument=after[name])
            if await with_room(aws, send, "LimitExceeded", spare):
                unwanted_inline.clear()

        def growth(name: str) -> int:
            return _size(after[name]) - _size(before.get(name, ""))

        for arn in dict.fromkeys(arn for arn in spec.policies if arn not in have.policies):
            yield change("policies", None, arn, partial(attach, arn=arn))
        # The inline policies share one quota, so those that shrink go first.
        for name in sorted(after, key=lambda name: growth(name) > 0):
            if not _is_stored(after[name], before.get(name)):
                yield change(
                    f"inlinePolicies[{name}]", before.get(name), after[name], partial(put, name=name)
                )
        for arn in unwanted:
            yield change("policies", arn, None, call(calls.detach, PolicyArn=arn))
        for name in unwanted_inline:
            yield change(f"inlinePolicies[{name}]", before[name], None, call(calls.delete, PolicyName=name))

    @abc.abstractmethod
    async def obstacle(self, aws: Aws, found: Found) -> str | None:
        """What would make IAM refuse the delete even without the policies. It is never removed."""

    async def remove(self, aws: Aws, found: Found) -> None:
        if why := await self.obstacle(aws, found):
            raise blocked(self.deletes, why, "DeleteConflict")
        if await self.was_deleted_by(aws, self.deletes, **self.naming(found)):
            return
        more = await self.read_more(aws, found)
        steps = [self._detaching(found, arn) for arn in more["Policies"]]
        steps += [self._deleting(found, name, text) for name, text in (more["InlinePolicies"] or {}).items()]
        await all_or_none(aws, steps, self.call(found, self.deletes))

    def _detaching(self, found: Found, arn: str) -> tuple[Send, Send]:
        """A step, and what undoes it."""
        call = partial(self.call, found, PolicyArn=arn)
        return call(self.policy_calls.detach), call(self.policy_calls.attach)

    def _deleting(self, found: Found, name: str, document: str) -> tuple[Send, Send]:
        """As `_detaching`, for an inline policy."""
        call = partial(self.call, found, PolicyName=name)
        return call(self.policy_calls.delete), call(self.policy_calls.put, PolicyDocument=document)


def _documents(spec: Any) -> dict[str, str]:
    """ACK URL-decodes inline policies, so a manifest may have one that is encoded as a whole."""
    given = spec.inline_policies or {}
    return {
        name: unquote_plus(text) if text.lstrip("+ ").startswith("%") else text
        for name, text in given.items()
    }


def _is_stored(want: str, have: str | None) -> bool:
    """Under ACK, a plus sign had to be written as `%2B`. What ACK has stored from such a text stays."""
    return same_policy(want, have) or (unquote(want) != want and same_policy(unquote_plus(want), have))


def _size(document: str) -> int:
    """IAM does not count white space."""
    return len("".join(document.split()))
