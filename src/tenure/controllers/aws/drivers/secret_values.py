"""A value that a spec takes from a Secret. Only that Secret's version and a keyed digest are ever stored."""

from __future__ import annotations

from typing import NamedTuple

from tenure import Context, Index, Resource, Secret, TenureError, Wait, kind_of, replace
from tenure.controllers.aws.drivers import digest_keys
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import SecretKey

_SECRETS = Index(Secret, lambda secret: [secret.ref])


class _Digest(NamedTuple):
    """Tells a new value from a new label or a restore, which also give a Secret a new version."""

    key_version: str = ""
    """Of the key's Secret. While neither Secret has a new version, neither has to be read."""
    key: str = ""
    """Identifies the key, also after a restore. Empty if there was none."""
    value: str = ""
    doubt: str = ""
    """Not empty if the value was left unsent because the key had been lost."""

    @classmethod
    def parse(cls, text: str) -> _Digest:
        return cls(*text.split()[: len(cls._fields)])

    @property
    def text(self) -> str:
        return " ".join(self).strip()


class SecretValue(SecretKey):
    """The spec's reference, with what was found there."""

    field: str = ""
    """Of the spec. It is also the name of the version in the memo."""
    version: str | None = None
    """`namespace/name.key uid resourceVersion`."""
    digest: str = ""
    value: str | None = None
    """Read only if a request may need it."""
    problem: str | None = None

    def __repr__(self) -> str:
        return f"<secret at {self.version}>"

    def __rich_repr__(self) -> list[str | None]:
        return [self.version]

    @property
    def tracked(self) -> dict[str, str]:
        """For the memo."""
        return {self.field: self.version, _digest_name(self.field): self.digest} if self.version else {}

    def was_applied(self, memo: Memo) -> bool:
        """Whether the value has stayed the same since it was last applied.

        If the key has been lost, nothing tells. AWS's value is then kept, and `advice` says so.
        """
        version = memo.sent.get(self.field, "")
        before, now = _Digest.parse(memo.sent.get(_digest_name(self.field), "")), _Digest.parse(self.digest)
        if not self.version or reference_in(version) != reference_in(self.version):
            return False
        if version == self.version:
            return True
        return bool(before.key and now.key) and (before.key != now.key or before.value == now.value)

    @property
    def advice(self) -> str | None:
        if not _Digest.parse(self.digest).doubt:
            return None
        return (
            f"spec.{self.field} was not sent: its Secret changed while the Secret {digest_keys.NAME} was "
            "lost, so the value may or may not be new. The next new value is sent"
        )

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
    listed, sent = await ctx.list(_SECRETS, ref), Memo.of(obj).sent
    before = _Digest.parse(sent.get(_digest_name(field), ""))
    if listed and not needed and _version(listed[0], given.key) == sent.get(field):
        keys = await ctx.list(_SECRETS, kind_of(Secret).ref(ref.namespace, digest_keys.NAME))
        if keys and _key_version(keys[0]) == before.key_version:
            return replace(found, version=sent[field], digest=before.text)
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
    version, key = _version(secret, given.key), await digest_keys.digest_key(ctx, ref.namespace)
    now = _digest_of(key, version, value) if key else _Digest()
    if key and before.key and not needed and reference_in(sent.get(field, "")) == reference_in(version):
        is_unknown = before.key != now.key and version != sent[field]
        is_same = before.value == now.value or version == sent[field]
        now = now._replace(doubt="unsent" if is_unknown or (is_same and before.doubt) else "")
    return replace(found, version=version, digest=now.text, value=value)


def reference_in(version: str) -> str:
    """As ACK writes it."""
    return version.partition(" ")[0]


def _digest_of(key: Secret, version: str, value: str) -> _Digest:
    """With the reference, so that nobody can test a guess by putting it into a Secret of their own."""
    digest = digest_keys.keyed_digest(key, f"{reference_in(version)} {value}")
    return _Digest(_key_version(key), digest_keys.keyed_digest(key, ""), digest)


def _digest_name(field: str) -> str:
    return f"{field}Digest"


def _key_version(key: Secret) -> str:
    return f"{key.metadata.uid}/{key.metadata.resource_version}"


def _version(secret: Secret, key: str) -> str:
    return f"{secret.namespace}/{secret.name}.{key} {secret.metadata.uid} {secret.metadata.resource_version}"
