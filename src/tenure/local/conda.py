"""Programs from conda-forge, installed into the user's cache without conda or root."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import hashlib
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from tenure.kube.errors import TenureError

_COMPLETE = ".tenure-complete"


def cache_dir() -> Path:
    return Path(os.environ.get("TENURE_CACHE_DIR") or platformdirs.user_cache_dir("tenure")).absolute()


def conda_prefix(name: str, specs: Sequence[str]) -> Path:
    """A folder whose `bin` holds these packages, such as `["postgresql 17.*"]`, installed on first use.

    It blocks, so call it outside the event loop. Once installed, it needs no network.
    """
    return install(name, specs, cache_dir())


def install(name: str, specs: Sequence[str], cache: Path) -> Path:
    wanted = "\n".join([sys.platform, platform.machine(), *sorted(specs)])
    prefix = cache / f"{name}-{hashlib.sha256(wanted.encode()).hexdigest()[:10]}"
    if (prefix / _COMPLETE).exists():
        return prefix
    if importlib.util.find_spec("rattler") is None:
        raise TenureError(f"cannot download {name} without py-rattler: pip install 'tenure[local]'")
    from tenure.local.download import download

    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with _locked(prefix.with_name(f"{prefix.name}.lock"), name):
            if not (prefix / _COMPLETE).exists():
                # Packages embed their prefix, so it cannot be built elsewhere and renamed. The marker
                # comes last instead, and a folder without one is left over from an interrupted install.
                shutil.rmtree(prefix, ignore_errors=True)
                with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
                    runner.run(download(name, specs, prefix))
                (prefix / _COMPLETE).write_text(wanted + "\n")
    except OSError as error:
        raise TenureError(
            f"cannot install {name} in {prefix.parent}: {error.strerror}; "
            "set TENURE_CACHE_DIR to a folder that you can write to"
        ) from error
    return prefix


@contextlib.contextmanager
def _locked(path: Path, name: str) -> Iterator[None]:
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process that is installing {name}", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
