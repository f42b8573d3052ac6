"""A value that a spec takes from a Secret. Only that Secret's name and version are ever stored or shown."""

from __future__ import annotations

from tenure import Context, Index, Resource, Secret, TenureError, Wait, kind_of, replace
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import SecretKey

_SECRETS = Index(Secret, lambda secret: [secret.ref])


class SecretValue(SecretKey):
    """The spec's reference, with what was found there."""

    field: str = ""
    """Of the spec. It is also the name of the version in the memo."""
    version: str | None = None
    """`namespace/name.key uid resourceVersion`."""
    value: str | None = None
    """Read only if a request may need it."""
    problem: str | None = None

    def __repr__(self) -> str:
        return f"<secret at {self.version}>"

    def __rich_repr__(self) -> list[str | None]:
        return [self.version]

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
    if listed and not needed and _version(listed[0], given.key) == Memo.of(obj).sent.get(field):
        return replace(found, version=_version(listed[0], given.key))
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
    return replace(found, version=_version(secret, given.key), value=value)


def _version(secret: Secret, key: str) -> str:
    return f"{secret.namespace}/{secret.name}.{key} {secret.metadata.uid} {secret.metadata.resource_version}"
