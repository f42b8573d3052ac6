"""A value that a spec takes from a Secret. Only a version and a salted, slow hash of it are ever stored."""

from __future__ import annotations

import asyncio
import hashlib

from tenure import Context, Index, Resource, Secret, TenureError, Wait, kind_of, replace
from tenure.controllers.aws.models.memo import Memo, digest
from tenure.controllers.aws.models.objects import SecretKey

_SECRETS = Index(Secret, lambda secret: [secret.ref])


class SecretValue(SecretKey):
    """The spec's reference, with what was found there."""

    field: str = ""
    """Of the spec. It is also the name of the version in the memo."""
    version: str | None = None
    """`namespace/name.key uid resourceVersion salt:hash`."""
    value: str | None = None
    """Read only if a request may need it."""
    problem: str | None = None

    def __repr__(self) -> str:
        return f"<secret for {self.field}>"

    def __rich_repr__(self) -> list[str]:
        return [self.field]

    def was_sent(self, memo: Memo) -> bool:
        """Whether the last version applied had this value. A label or a restore makes a version too."""
        return bool(self.version) and _hash_in(self.version) == _hash_in(memo.sent.get(self.field))

    @property
    def wait(self) -> Wait | None:
        return (
            Wait("PasswordMissing", f"spec.{self.field}: {self.problem}", seconds=60)
            if self.problem
            else None
        )


async def look_up(
    given: SecretKey, field: str, obj: Resource, ctx: Context, *, needed: bool, cross_namespace: bool
) -> SecretValue:
    ref, found = (
        kind_of(Secret).ref(given.namespace or obj.namespace, given.name or ""),
        SecretValue(key=given.key, field=field),
    )
    if ref.namespace != obj.namespace and not cross_namespace:
        return replace(found, problem=f"{ref} needs --enable-cross-namespace")
    # A list gives a Secret without its contents.
    listed = await ctx.list(_SECRETS, ref)
    sent = Memo.of(obj).sent.get(field, "")
    if listed and not needed and _version(listed[0], given.key) == sent.rpartition(" ")[0]:
        return replace(found, version=sent)
    if (secret := await ctx.get(Secret, ref.name, namespace=ref.namespace) if listed else None) is None:
        return replace(found, problem=f"{ref} does not exist")
    if secret.type not in (None, "Opaque"):
        return replace(found, problem=f"{ref} is not of the type Opaque")
    try:
        value = secret.text(given.key)
    except TenureError as error:
        return replace(found, problem=str(error))
    if not value:
        return replace(found, problem=f"the key {given.key} of {ref} is empty")
    # The salt is kept, since a restore gives the object another UID.
    salt = _hash_in(sent).partition(":")[0] or digest(obj.metadata.uid)
    # People who may not read the Secret can read the ledger, so each guess at the value has to be slow.
    hashed = await asyncio.to_thread(
        hashlib.scrypt, value.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=8
    )
    return replace(found, version=f"{_version(secret, given.key)} {salt}:{hashed.hex()}", value=value)


def _hash_in(version: str | None) -> str:
    return (version or "").rpartition(" ")[2]


def _version(secret: Secret, key: str) -> str:
    return f"{secret.namespace}/{secret.name}.{key} {secret.metadata.uid} {secret.metadata.resource_version}"
