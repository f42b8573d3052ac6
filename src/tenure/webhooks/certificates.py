"""The webhook server's certificate: mounted, or self-managed in a Secret that the replicas share."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import dataclasses
import json
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from tenure.kube.auth.certificates import Authority
from tenure.kube.auth.tls import load_identity
from tenure.kube.client.api import MERGE_PATCH, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import to_json
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Kind, Meta
from tenure.runtime.logs import log
from tenure.webhooks.registration import Endpoint, configurations

Source = Callable[[], Awaitable[bytes]]
"""Returns the certificate to serve now, followed by its key."""

_LOOK_EVERY = 10.0
_ONE_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----\n?", re.DOTALL)


def secret_name(service: str) -> str:
    return f"{service}-tls"


def service_hosts(endpoint: Endpoint) -> list[str]:
    host = f"{endpoint.name}.{endpoint.namespace}.svc"
    return [host, f"{host}.cluster.local"]


def serving_context(identity: bytes, context: ssl.SSLContext | None = None) -> ssl.SSLContext:
    context = context or ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    load_identity(context, identity, "webhook")
    return context


@contextlib.asynccontextmanager
async def rotating(source: Source, *, time_scale: float = 1.0) -> AsyncIterator[ssl.SSLContext]:
    """A TLS context that reloads from the source, and keeps the last good certificate if that fails."""

    async def follow(loaded: bytes) -> None:
        complaint = ""
        while True:
            await asyncio.sleep(_LOOK_EVERY * time_scale)
            try:
                if (identity := await source()) != loaded:
                    serving_context(identity)  # A failed load would spoil the context that is in use.
                    serving_context(loaded := identity, context)
                    log.info("serving a new webhook certificate")
                complaint = ""
            except TenureError as error:
                if str(error) != complaint:
                    log.warning("cannot renew the webhook certificate", error=(complaint := str(error)))

    context = serving_context(first := await source())
    task = asyncio.create_task(follow(first))
    try:
        yield context
    finally:
        task.cancel()
        await asyncio.wait([task])


@dataclasses.dataclass(frozen=True)
class Mounted:
    certificate: Path
    key: Path

    async def __call__(self) -> bytes:
        try:
            return self.certificate.read_bytes() + b"\n" + self.key.read_bytes()
        except OSError as error:
            raise TenureError(f"cannot read {error.filename}: {error.strerror}") from None


class SelfManaged:
    """Renews the certificate after two thirds of its life, and keeps the API server trusting it.

    Each certificate has its own CA. The CA bundle also keeps the previous one, so replicas need not
    switch at the same moment.
    """

    def __init__(self, client: Client, endpoint: Endpoint, kinds: Sequence[Kind]) -> None:
        self._client, self._endpoint, self._kinds = client, endpoint, kinds
        self._trusted = b""

    async def __call__(self) -> bytes:
        data = await self._current()
        bundle = base64.b64encode(data["ca.crt"]).decode()
        for configuration in configurations(self._kinds, self._endpoint):
            plural = configuration["kind"].lower() + "s"
            await self._inject(
                f"/apis/admissionregistration.k8s.io/v1/{plural}/{self._endpoint.name}", bundle
            )
        for kind in (kind for kind in self._kinds if kind.older):
            await self._inject(
                f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{kind.crd_name}", bundle
            )
        # The API server takes a moment to learn of a new bundle, so the certificate changes one check later.
        trusted, self._trusted = self._trusted, data["tls.crt"] + data["tls.key"]
        return trusted or self._trusted

    async def _current(self) -> dict[str, bytes]:
        name, namespace = secret_name(self._endpoint.name), self._endpoint.namespace
        while True:
            secret = await self._client.get(Secret, name, namespace)
            data = dict(secret.data or {}) if secret else {}
            if self._is_fresh(data):
                return data
            authority = Authority(self._endpoint.name)
            pair = authority.issue(self._endpoint.name, hosts=service_hosts(self._endpoint))
            earlier = _ONE_CERTIFICATE.findall(data.get("ca.crt", b""))[:1]
            data = {
                "ca.crt": b"".join([authority.certificate, *earlier]),
                "tls.crt": pair.certificate,
                "tls.key": pair.key,
            }
            try:
                if secret:
                    await self._client.patch(secret, {"data": to_json(data)})
                else:
                    await self._client.create(
                        Secret(metadata=Meta(name=name, namespace=namespace), data=data)
                    )
                return data
            except ApiError as error:
                if error.code != 409:  # Otherwise another replica was first.
                    raise TenureError(f"cannot store Secret {namespace}/{name}: {error}") from None

    def _is_fresh(self, data: dict[str, bytes]) -> bool:
        try:
            serving_context(data["tls.crt"] + data["tls.key"])
            certificate = x509.load_pem_x509_certificate(data["tls.crt"])
            certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(data["ca.crt"]))
            names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (KeyError, ValueError, TenureError, x509.ExtensionNotFound, InvalidSignature):
            return False
        start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        named = service_hosts(self._endpoint)[0] in names.get_values_for_type(x509.DNSName)
        return named and datetime.now(UTC) < start + (end - start) * 2 / 3

    async def _inject(self, path: str, bundle: str) -> None:
        """Changes only objects that call our Service: another project's CRD may have its own webhook."""
        try:
            obj = json.loads(await self._client.send("GET", path))
            conversion = obj.get("spec", {}).get("conversion", {})
            configs = [
                hook["clientConfig"]
                for hook in obj.get("webhooks") or filter(None, [conversion.get("webhook")])
            ]
            ours = {"name": self._endpoint.name, "namespace": self._endpoint.namespace}.items()
            stale = [
                c for c in configs if ours <= c.get("service", {}).items() and c.get("caBundle") != bundle
            ]
            for config in stale:
                config["caBundle"] = bundle
            if stale:
                changes = (
                    {"spec": {"conversion": conversion}} if conversion else {"webhooks": obj["webhooks"]}
                )
                changes["metadata"] = {"resourceVersion": obj["metadata"]["resourceVersion"]}
                await self._client.send("PATCH", path, changes, content_type=MERGE_PATCH)
        except ApiError as error:
            # It may not have been applied yet, or another replica was first. The next check retries.
            if error.code not in (404, 409):
                raise
