"""The scenarios that `tenure explore` is asked for: those in files, or one made of samples and a command."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from tenure.explorer import Command, Provider, Scenario, aws_account
from tenure.explorer.kubernetes.samples import Samples, definitions_in, samples_in
from tenure.explorer.scenario import Object
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import is_builtin
from tenure.targets import load_module


def from_files(files: Sequence[str]) -> dict[str, Scenario]:
    # As with `python -m`, so that a scenario can import from the project that it is run in.
    sys.path.append(str(Path.cwd()))
    scenarios: dict[str, Scenario] = {}
    for file in files:
        if not file.endswith(".py") and not all(map(str.isidentifier, file.split("."))):
            raise TenureError(f"{file} is no scenario file; to explore a program, give its samples with -f")
        found = {
            name: value for name, value in vars(load_module(file)).items() if isinstance(value, Scenario)
        }
        if not found:
            raise TenureError(f"{file} has no scenario; assign a Scenario(...) at its top level")
        stem = Path(file).stem
        scenarios |= {f"{stem}.{name}" if len(found) > 1 else stem: value for name, value in found.items()}
    return scenarios


def from_samples(
    command: Sequence[str],
    samples: Sequence[str],
    crds: Sequence[str],
    provider: str | None,
    *,
    webhooks: bool,
) -> dict[str, Scenario]:
    if command[0].endswith(".py") and not shutil.which(command[0]):
        raise TenureError(
            f"{command[0]} cannot be run; -f goes with a command, and a scenario file has its own steps"
        )
    scenario = Samples(
        subject=Command(*command),
        steps=(),
        samples=samples_in([Path(path) for path in samples]),
        crds=definitions_in([Path(path) for path in crds], webhooks=webhooks),
        provider=None if provider is None else _provider(provider),
    )
    return {_title(scenario.samples): scenario}


def _title(samples: Sequence[Object]) -> str:
    """The samples' own kinds. The program's name is often just `python` or `manager`."""
    own = [obj for obj in samples if not is_builtin(obj["apiVersion"].rpartition("/")[0])]
    kinds = list(dict.fromkeys(obj["kind"] for obj in own or samples))
    return ", ".join(kinds[:3]) + (f" and {len(kinds) - 3} more" if kinds[3:] else "")


def _provider(name: str) -> Callable[[str], AbstractContextManager[Provider]]:
    if name == "aws":
        return aws_account
    file, _, function = name.rpartition(":")
    if not file:
        raise TenureError(f"there is no provider {name!r}; give aws, or FILE.py:FUNCTION")
    found: Callable[[str], AbstractContextManager[Provider]] | None = getattr(
        load_module(file), function, None
    )
    if not callable(found):
        raise TenureError(f"{file} has no function {function}")
    return found
