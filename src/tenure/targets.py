"""Turning a TARGET into controllers. A target is a bundled name, a module or a `.py` file."""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import tenure.controllers
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import Controller
from tenure.process.setup import Setup

Target = str | Path | Controller[Any] | Setup[Any]
Options = Mapping[Setup[Any], Model]

_NOT_TARGETS = {"capi"}


def bundled_targets() -> list[str]:
    return sorted(
        {module.name for module in pkgutil.iter_modules(tenure.controllers.__path__)} - _NOT_TARGETS
    )


def load_targets(targets: Iterable[Target], options: Options | None = None) -> list[Controller[Any]]:
    """The controllers at the top level of each target and those of its `Setup`, each once and in order."""
    found: dict[int, Controller[Any]] = {}
    built: dict[Setup[Any], Iterable[Controller[Any]]] = {}
    for target in targets:
        values = _contents(target)
        own = [value for value in values if isinstance(value, Controller)]
        for setup in (value for value in values if isinstance(value, Setup)):
            if setup not in built:
                built[setup] = setup.build((options or {}).get(setup) or setup.options())
            own += built[setup]
        if not own:
            raise TenureError(
                f"{target} has no controller; decorate a top-level function with @controller(...), "
                "or import one into it"
            )
        found |= {id(controller): controller for controller in own}
    return list(found.values())


def installation_name(targets: Iterable[str]) -> str:
    """The default name of the Lease and of the objects that install these targets."""
    words = sorted({Path(target).stem if target.endswith(".py") else target for target in targets})
    return re.sub(r"[^a-z0-9]+", "-", "-".join(["tenure", *words]).lower())[:50].strip("-")


def setups_of(target: Target) -> list[Setup[Any]]:
    return [value for value in _contents(target) if isinstance(value, Setup)]


def _contents(target: Target) -> list[object]:
    return [target] if isinstance(target, Controller | Setup) else [*vars(load_module(str(target))).values()]


async def check_setups(options: Options) -> None:
    for setup, chosen in options.items():
        if setup.check:
            await setup.check(chosen)


def kinds_of(controllers: Iterable[Controller[Any]]) -> list[Kind]:
    """Every kind that the controllers touch."""
    return distinct(kind for controller in controllers for kind in controller.kinds)


def distinct(kinds: Iterable[Kind]) -> list[Kind]:
    """Each kind once. Of several models for one kind, the one that defines its CRD is chosen."""
    chosen: dict[str, Kind] = {}
    for kind in kinds:
        if chosen.setdefault(kind.crd_name, kind).origin != "own" and kind.origin == "own":
            chosen[kind.crd_name] = kind
    return list(chosen.values())


def options_for(
    targets: Iterable[Target], manifests: Iterable[dict[str, Any]], options: Options | None = None
) -> Options:
    """The options, changed so that they also serve the optional kinds among these manifests."""
    chosen, wanted = dict(options or {}), _kinds_in(manifests)
    for setup in (setup for target in targets for setup in setups_of(target)):
        if setup.for_kinds:
            chosen[setup] = setup.for_kinds(chosen.get(setup) or setup.options(), wanted)
    return chosen


def _kinds_in(manifests: Iterable[dict[str, Any]]) -> set[tuple[str, str]]:
    return {(str(body.get("apiVersion")).rpartition("/")[0], str(body.get("kind"))) for body in manifests}


def targets_serving(manifests: Iterable[dict[str, Any]], *, beside: Sequence[str] = ()) -> list[str]:
    """The bundled targets that define or control a kind among these manifests, unless one `beside` does."""
    bodies = list(manifests)

    def served_by(targets: Sequence[str]) -> set[tuple[str, str]]:
        return {
            (kind.group, kind.name)
            for controller in load_targets(targets, options_for(targets, bodies))
            for kind in controller.kinds
            if kind == controller.kind or kind.origin == "own"
        }

    wanted = _kinds_in(bodies) - served_by(beside)
    return [name for name in bundled_targets() if wanted and wanted & served_by([name])]


def load_module(target: str) -> ModuleType:
    if target in bundled_targets():
        return _import(f"tenure.controllers.{target}", target)
    if target.endswith(".py"):
        return _load_file(target)
    if not all(part.isidentifier() for part in target.split(".")):
        raise _unknown(target)
    # As with `python -m`, but last, so that a stray file cannot stand in for an installed package.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    return _import(target, target)


def _import(name: str, target: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise _unknown(target) from None
        raise _failed(target, error) from error


def _load_file(target: str) -> ModuleType:
    path = Path(target).resolve()
    if not path.is_file():
        raise TenureError(f"cannot load {target}: there is no such file")
    # Under its own name where possible, so that a test or a neighbour that imports it gets the same models.
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    if str(root) not in sys.path:
        sys.path.append(str(root))
    importlib.invalidate_caches()
    if _origin(name := ".".join(parts)) == path:
        return _import(name, target)
    name = "tenure_target_" + path.as_posix().replace(".", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        # Models look their module up by name to resolve annotations.
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise _failed(target, error) from error
    return sys.modules[name]


def _origin(name: str) -> Path | None:
    """The file that `import name` would run, found without running any."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
    except ValueError:
        return None
    if not spec or not spec.origin:
        return None
    origin = Path(spec.origin).resolve()
    if not rest:
        return origin
    inside = origin.parent.joinpath(*rest)
    return inside / "__init__.py" if inside.is_dir() else inside.with_name(f"{inside.name}.py")


def _unknown(target: str) -> TenureError:
    return TenureError(
        f"there is no target {target!r}; name {', '.join(bundled_targets())}, a module or a .py file"
    )


def _failed(target: str, error: BaseException) -> TenureError:
    if isinstance(error, SyntaxError):
        return TenureError(f"cannot load {target}: {error.filename}:{error.lineno}: {error.msg}")
    libraries = (str(Path(__file__).parent), str(Path(traceback.__file__).parent), "<frozen")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(libraries)]
    place = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
    cause = str(error) if isinstance(error, TenureError) else f"{type(error).__name__}: {error}"
    return TenureError(f"cannot load {target}: {place}{cause}")
