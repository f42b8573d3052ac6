"""Where an API server is and how to log in to it, from a kubeconfig or from the pod."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Material = bytes | Path | None
"""A certificate or key: its PEM text, or the file that holds it."""


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Plugin:
    """A program that prints an ExecCredential."""

    api_version: str
    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = dataclasses.field(default_factory=dict)
    interactive_mode: str = "IfAvailable"
    install_hint: str = ""
    wants_cluster: bool = False
    cluster_config: Any = None


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Access:
    """`origin` names the source in messages. There is no repr, because most fields can hold a secret."""

    origin: str
    server: str
    namespace: str = "default"
    authority: Material = None
    insecure: bool = False
    server_name: str = ""
    proxy: str = ""
    compression: bool = True
    certificate: Material = None
    key: Material = None
    token: str = ""
    token_file: Path | None = None
    basic: tuple[str, str] | None = None
    plugin: Plugin | None = None
    impersonation: tuple[tuple[str, str], ...] = ()
    """The Impersonate-* headers."""
