"""Running a credential plugin. Its output goes into no message and no log; its standard error is ours."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import os
import signal
import subprocess
from datetime import datetime
from typing import Annotated, Any

import msgspec

from tenure.kube.auth.access import Access, Plugin
from tenure.kube.errors import TenureError

TIMEOUT = 120.0
"""Seconds that a plugin may take, which leaves time for a login in the browser."""


class Issued(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    status: Issued


async def run_plugin(plugin: Plugin, access: Access, authority: bytes | None) -> Issued:
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise _fault(plugin, "needs a terminal (interactiveMode is Always), and there is none")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.wants_cluster:
        spec["cluster"] = _cluster_info(plugin, access, authority)
    info = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    env = {**os.environ, **plugin.env, "KUBERNETES_EXEC_INFO": msgspec.json.encode(info).decode()}
    return _parse(plugin, await _output(plugin, env, interactive))


def _cluster_info(plugin: Plugin, access: Access, authority: bytes | None) -> dict[str, Any]:
    cluster = {
        "server": access.server,
        "tls-server-name": access.server_name,
        "insecure-skip-tls-verify": access.insecure,
        "certificate-authority-data": base64.b64encode(authority or b"").decode(),
        "proxy-url": access.proxy,
        "disable-compression": not access.compression,
        "config": plugin.cluster_config,
    }
    return {key: value for key, value in cluster.items() if value}


def _has_terminal() -> bool:
    """If so, the plugin stays in our session: it may prompt on /dev/tty even when the input is a pipe."""
    return os.isatty(0) or os.isatty(2)


async def _start(plugin: Plugin, env: dict[str, str], interactive: bool) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args,
            env=env,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=not _has_terminal(),
        )
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "its args or env are malformed"
        hint = " ".join(plugin.install_hint.split())
        raise _fault(plugin, f"cannot be started: {cause}" + (f". {hint}" if hint else "")) from None


async def _output(plugin: Plugin, env: dict[str, str], interactive: bool) -> bytes:
    # Cancelled halfway, a start would kill the plugin but not the children that it has by then.
    starting = asyncio.create_task(_start(plugin, env, interactive))
    try:
        async with asyncio.timeout(TIMEOUT):
            process = await asyncio.shield(starting)
            output, _ = await process.communicate()
    except BaseException as error:
        process = await starting
        with contextlib.suppress(ProcessLookupError):
            if _has_terminal() or os.name != "posix":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(TimeoutError):
            # A child of the plugin may hold the pipe open.
            await asyncio.wait_for(process.wait(), 5)
        if isinstance(error, TimeoutError):
            raise _fault(plugin, f"did not finish within {TIMEOUT:g} s") from None
        raise
    if process.returncode:
        raise _fault(plugin, f"exited with status {process.returncode}; its standard error is above")
    return output


def _parse(plugin: Plugin, output: bytes) -> Issued:
    try:
        credential = msgspec.json.decode(output, type=_ExecCredential)
    except ValueError:
        raise _fault(plugin, "did not print an ExecCredential with a status") from None
    if (credential.kind, credential.api_version) != ("ExecCredential", plugin.api_version):
        raise _fault(plugin, f"did not print an ExecCredential of {plugin.api_version}")
    issued = credential.status
    if bool(issued.client_certificate_data) != bool(issued.client_key_data):
        raise _fault(plugin, "printed only one of a client certificate and its key")
    if not issued.token and not issued.client_certificate_data:
        raise _fault(plugin, "printed neither a token nor a client certificate")
    return issued


def _fault(plugin: Plugin, message: str) -> TenureError:
    return TenureError(f"the credential plugin {plugin.command} {message}")
