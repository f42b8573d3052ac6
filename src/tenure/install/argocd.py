"""Health checks for Argo CD, which otherwise counts the objects of an unknown kind as healthy."""

from __future__ import annotations

import importlib.resources
import textwrap
from collections.abc import Sequence
from typing import Any

from tenure.kube.errors import TenureError
from tenure.lifecycle.declare.controller import Controller

FAILURES = """
    Failed InvalidSpec Undecodable InvalidAnnotation NotAllowed Refused Vanished NeverSeen NotFound
    HadResource HeldByAnother HeldElsewhere SlotKept ChildKept StepUnknown PolicyUnknown NotAwaited
    InvalidSite InvalidPolicy InvalidRecord Ambiguous NotOurs AlreadyExists CannotAdopt NotConverging
    AccountChanged SiteChanged SlotTaken PoolShared LedgerFull LedgerCorrupt LedgerMissing LedgerTooNew
    UnknownDriver LedgerForeign AuthenticationFailed DependencyFailed InvalidMachineSpec
    MoveBlocked MoveUnproven ChildDeleted CannotIgnore
""".split()  # noqa: SIM905
"""The reasons that need a person. A condition does not say whether any other is a wait or a failure."""

_SIGNS = ("conditions", "ready", "error_message")
"""The fields by which a status can show health."""


def health_patch(controllers: Sequence[Controller[Any]]) -> dict[str, Any]:
    """A patch for the ConfigMap argocd-cm. It has no kind, so that nobody applies it over the whole."""
    checks = {
        f"resource.customizations.health.{each.kind.group}_{each.kind.name}": _script(signs)
        for each in controllers
        if each.kind.origin == "own"
        and (signs := [name for name in _SIGNS if hasattr(each.blank_status, name)])
    }
    if not checks:
        raise TenureError("no kind of these targets has conditions in its status, so none has a health check")
    return {"data": dict(sorted(checks.items()))}


def _script(signs: Sequence[str]) -> str:
    """`sign` is the field without which the controller has not reported the object ready."""
    sign = next((f'"{name}"' for name in ("ready", "conditions") if name in signs), "nil")
    failures = textwrap.fill(", ".join(f"{reason}=true" for reason in FAILURES), 100, subsequent_indent="  ")
    body = importlib.resources.files(__package__).joinpath("argocd_health.lua").read_text(encoding="utf-8")
    return f"local sign = {sign}\nlocal failures = {{{failures}}}\n{body}"
