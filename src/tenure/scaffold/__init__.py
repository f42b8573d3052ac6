"""The project that `tenure new` writes."""

from __future__ import annotations

import importlib.util
import keyword
import re
import string
from pathlib import Path

from tenure.kube.errors import TenureError
from tenure.scaffold.origin import remote_origin, wheel_name, write_wheel
from tenure.targets import bundled_targets

_TEMPLATE = Path(__file__).with_name("template")


class _Template(string.Template):
    delimiter = "@@"  # Dockerfiles and scenarios have their own uses for $.


def write_project(folder: Path) -> list[Path]:
    """Fills a new or empty folder, and returns the files. Raises ValueError for an unusable name."""
    name = folder.resolve().name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}(?<![_-])", name):
        raise ValueError(
            f"{name!r} must be up to 40 letters, digits, dashes and underscores, "
            "starting with a letter and ending with a letter or digit"
        )
    label = name.lower().replace("_", "-")
    origin, wheel = remote_origin(), f"vendor/{wheel_name()}"
    values = {
        "name": label,
        "package": _package(label.replace("-", "_")),
        # Hatch fills in what is between braces.
        "origin": origin.replace("{", "{{").replace("}", "}}") if origin else f"{{root:uri}}/{wheel}",
    }
    written = []
    try:
        if folder.exists() and not (
            folder.is_dir() and {p.name for p in folder.iterdir()} <= {".git", ".venv"}
        ):
            raise TenureError(f"{folder} exists and is not an empty folder; nothing was written")
        for source in sorted(_TEMPLATE.rglob("*.in")):
            relative = str(source.relative_to(_TEMPLATE).with_suffix(""))
            path = folder / relative.replace("package/", values["package"] + "/")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(_Template(source.read_text(encoding="utf-8")).substitute(values))
            written.append(path)
        if not origin:
            write_wheel(folder / wheel)
            written.append(folder / wheel)
    except OSError as error:
        raise TenureError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    return written


def _package(name: str) -> str:
    """A name that imports the project, and nothing else."""
    spec = None if keyword.iskeyword(name) else importlib.util.find_spec(name)
    taken = keyword.iskeyword(name) or name in (*bundled_targets(), "tests", "manifests", "scenario")
    return f"{name}_controller" if taken or (spec and spec.origin) else name
