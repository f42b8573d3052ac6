"""What the project in the working folder gives a command that names no target or no manifest."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import NamedTuple


class Project(NamedTuple):
    targets: list[str]
    manifests: list[str]


def read_project() -> Project:
    """The lists under [tool.tenure] in pyproject.toml."""
    from tenure.kube.errors import TenureError

    try:
        tools = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig")).get("tool", {})
    except FileNotFoundError:
        return Project([], [])
    except (OSError, ValueError) as error:
        raise TenureError(f"cannot read pyproject.toml: {error}") from None
    table = tools.get("tenure", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict) or not all(
        key in ("targets", "manifests") and isinstance(value, list) and all(isinstance(v, str) for v in value)
        for key, value in table.items()
    ):
        raise TenureError("pyproject.toml: [tool.tenure] takes only the lists `targets` and `manifests`")
    return Project(table.get("targets", []), table.get("manifests", []))
