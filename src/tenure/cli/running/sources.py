"""Noticing that an author has saved a file."""

from __future__ import annotations

import asyncio
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

_POLL = 0.2
_MANIFESTS = (".yaml", ".yml", ".json")
_TENURE = Path(__file__).parents[2]


class Sources:
    """The manifests, and the Python files beside or below the author's loaded modules.

    Files that are not loaded count too: one of them may be why the next version cannot be loaded.
    """

    def __init__(self, manifests: Iterable[str]) -> None:
        self._manifests = [Path(name) for name in manifests if name != "-"]
        self._patterns: set[tuple[Path, str]] = set()
        self._seen = self._look()

    @property
    def count(self) -> int:
        return len(self._seen)

    def add_loaded_modules(self) -> None:
        installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
        others = [_TENURE, *(Path(folder).resolve() for folder in installed)]
        for module in list(sys.modules.values()):
            if not (name := getattr(module, "__dict__", {}).get("__file__")):
                continue
            file = Path(name).resolve()
            if module.__name__ != "__main__" and not any(map(file.is_relative_to, others)):
                self._patterns.add((file.parent, "**/*.py" if file.name == "__init__.py" else "*.py"))
        self._seen = self._look() | self._seen

    async def changed(self) -> list[Path]:
        """Returns once files have changed and are quiet again, since an editor saves in several steps."""
        before, now = self._seen, self._look()
        while True:
            await asyncio.sleep(_POLL)
            last, now = now, self._look()
            if now == last != before:
                break
        self._seen = now
        changed = sorted(file for file in before | now if before.get(file) != now.get(file))
        for file in changed:
            if file.suffix == ".py":
                # Python would take it for current after an edit in the same second that keeps the size.
                Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
        return changed

    def _look(self) -> dict[Path, tuple[int, int]]:
        found = {}
        for file in self._files():
            try:
                status = file.stat()
            except OSError:  # It has just gone, or is an editor's lock that links to nothing.
                continue
            found[file] = status.st_mtime_ns, status.st_size
        return found

    def _files(self) -> Iterator[Path]:
        for path in self._manifests:
            yield from (
                (file for file in path.glob("*") if file.suffix in _MANIFESTS) if path.is_dir() else [path]
            )
        for folder, pattern in self._patterns:
            yield from folder.glob(pattern)
