"""TLS settings from certificates held in memory."""

from __future__ import annotations

import contextlib
import os
import re
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tenure.kube.errors import TenureError

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


def tls_context(authority: bytes | None, identity: bytes | None, *, insecure: bool) -> ssl.SSLContext:
    """`identity` is a client certificate followed by its key. Without an authority the system's are used."""
    # Not create_default_context: from Python 3.13 it refuses the certificates of many working clusters.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=b"\n".join(_CERTIFICATE.findall(authority)).decode())
        except (ssl.SSLError, ValueError):
            raise TenureError("the certificate authority is not a PEM certificate") from None
    if identity:
        load_identity(context, identity, "client")
    return context


def load_identity(context: ssl.SSLContext, identity: bytes, whose: str) -> None:
    try:
        with as_file(identity) as path:
            # Without a password, OpenSSL would prompt for the one of an encrypted key.
            context.load_cert_chain(path, password="")
    except ssl.SSLError:
        raise TenureError(
            f"the {whose} certificate and key are not a matching, unencrypted PEM pair"
        ) from None


@contextlib.contextmanager
def as_file(data: bytes) -> Iterator[str]:
    """The ssl module reads keys only from files. On Linux this one is never on a disk."""
    if hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
        with os.fdopen(os.memfd_create("identity"), "wb") as file:
            file.write(data)
            file.flush()
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "identity.pem")
            path.write_bytes(data)
            yield str(path)
