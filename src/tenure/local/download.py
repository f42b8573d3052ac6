"""Solves and fetches conda packages with py-rattler, showing progress on standard error."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidChannelError, SolverError
from rattler.install import InstallerReporter
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from tenure.kube.errors import TenureError


async def download(name: str, specs: Sequence[str], prefix: Path) -> None:
    channel = os.environ.get("TENURE_CONDA_CHANNEL") or "conda-forge"
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    gateway = rattler.Gateway(cache_dir=prefix.with_name("conda-index"))
    packages = prefix.with_name("conda-packages")
    console.print(f"Installing {', '.join(specs)} in {prefix} (needed once)")
    try:
        with console.status("Reading the package index"):
            records = await rattler.solve(
                [channel], specs, gateway, virtual_packages=rattler.VirtualPackage.detect()
            )
        sizes = {record.name.normalized: record.size or 0 for record in records}
        columns = ("Downloading", BarColumn(), DownloadColumn(), TransferSpeedColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            reporter = _Reporter(bar, sizes)  # type: ignore[abstract]  # the other callbacks are optional
            await rattler.install(records, prefix, packages, show_progress=False, reporter=reporter)
    except SolverError as error:
        raise TenureError(
            f"conda-forge has no build of {name} for this platform ({_one_line(error)})"
        ) from error
    except (GatewayError, InvalidChannelError) as error:
        raise TenureError(
            f"cannot download {name} ({_one_line(error)}); check the network, "
            "or set TENURE_CONDA_CHANNEL to a mirror of conda-forge"
        ) from error
    except InstallerError as error:
        raise TenureError(f"cannot install {name} in {prefix} ({_one_line(error)})") from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


class _Reporter(InstallerReporter):
    """One bar for all packages on a terminal; elsewhere a line for each."""

    def __init__(self, bar: Progress, sizes: dict[str, int]) -> None:
        self._bar = bar
        self._task = bar.add_task("", total=sum(sizes.values()))
        self._sizes = sizes
        self._names: dict[int, str] = {}
        self._received = dict.fromkeys(sizes, 0)

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self._names[operation] = package_name
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        if self._bar.disable:
            name = self._names[cache_entry]
            self._bar.console.print(f"  downloading {name} ({self._sizes[name] / 1e6:.1f} MB)")
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._advance(self._names[download_idx], progress)

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        name = self._names[cache_entry]
        self._advance(name, self._sizes[name])

    def _advance(self, name: str, received: int) -> None:
        self._received[name] = received
        self._bar.update(self._task, completed=sum(self._received.values()))
