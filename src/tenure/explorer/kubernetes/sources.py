"""Reading a scenario's manifests: text, a dict, a file, a folder, or a folder with a kustomization."""

from __future__ import annotations

import functools
import io
import subprocess
import textwrap
from pathlib import Path

from tenure.explorer.scenario import Manifests, Object
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import parse_manifests, read_manifests
from tenure.local.binaries import find_binaries

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def objects_in(manifests: Manifests) -> list[Object]:
    if isinstance(manifests, str):
        return _parsed(textwrap.dedent(manifests).encode(), "the scenario")
    if not isinstance(manifests, Path):
        return [dict(manifests)]
    for file in (manifests / name for name in _KUSTOMIZATIONS):
        if file.is_file():
            return _parsed(_kustomized(manifests.resolve(), file.stat().st_mtime_ns), str(manifests))
    return [document.body for document in read_manifests([manifests])]


def _parsed(text: bytes, source: str) -> list[Object]:
    return [document.body for document in parse_manifests(io.BytesIO(text), source)]


@functools.cache
def _kustomized(folder: Path, _changed: int) -> bytes:
    done = subprocess.run([find_binaries().kubectl, "kustomize", folder], capture_output=True, check=False)
    if done.returncode or not done.stdout:
        why = done.stderr.decode(errors="replace").strip() or "it lists no resources"
        raise TenureError(f"cannot build the kustomization in {folder}: {why}")
    return done.stdout
