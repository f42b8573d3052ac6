"""The random key with which the values of a namespace's Secrets are digested.

People who may not read a Secret can read the ledger, and could test guesses against a plain hash there. So
the key is in a Secret itself, beside those that it is used for, where a backup of the namespace includes it.
"""

from __future__ import annotations

import base64
import hmac
import secrets

from tenure import ApiError, Context, Permission, Secret, from_json

NAME = "tenure-aws-digest-key"
CREATE_KEY = Permission("secrets", ["create"])

_FIELD, _BYTES = "key", 32


async def digest_key(ctx: Context, namespace: str) -> Secret | None:
    """Creates the key if it is missing. None if the cluster refuses that, or if the Secret is no such key."""
    secret = await ctx.get(Secret, NAME, namespace=namespace)
    try:
        secret = secret or await _create(ctx, namespace)
    except ApiError as error:
        if error.code not in (400, 403, 422):  # RBAC, a quota and admission policies refuse with these.
            raise
        why = str(error)
    else:
        if len((secret.data or {}).get(_FIELD, b"")) >= _BYTES:
            return secret
        why = f"it has no `{_FIELD}` of {_BYTES} bytes"
    message = (
        f"without the Secret {namespace}/{NAME}, any edit of a value's Secret sends the value again: {why}"
    )
    ctx.event("NoDigestKey", message, warning=True)
    return None


def keyed_digest(key: Secret, text: str) -> str:
    return hmac.digest((key.data or {})[_FIELD], text.encode(), "sha256").hex()[:16]


async def _create(ctx: Context, namespace: str) -> Secret:
    path, key = f"/api/v1/namespaces/{namespace}/secrets", base64.b64encode(secrets.token_bytes(_BYTES))
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "data": {_FIELD: key.decode()}}
    try:
        await ctx.request("POST", path, body | {"immutable": True})
    except ApiError as error:
        if error.code != 409:
            raise
    # `tenure plan` creates nothing, and has to go on to what would change in AWS.
    return from_json(await ctx.request("GET", f"{path}/{NAME}") or body, Secret)
