"""Where the programs of the control plane come from."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from tenure.kube.errors import TenureError
from tenure.local.conda import conda_prefix

_SPECS = ("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd >=3.4.16,<4")
_NAMES = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


class Binaries(NamedTuple):
    etcd: Path
    apiserver: Path
    controller_manager: Path
    kubectl: Path


def find_binaries() -> Binaries:
    """The programs in KUBEBUILDER_ASSETS, then on PATH. If that is not all four, downloads a set.

    The download fills in for all that KUBEBUILDER_ASSETS lacks, so that a stray kubectl or etcd on PATH
    is not mixed with it.
    """
    assets = os.environ.get("KUBEBUILDER_ASSETS", "")
    if assets and not Path(assets).is_dir():
        raise TenureError(f"KUBEBUILDER_ASSETS names {assets}, which is not a folder")
    supplied = {name: path for name in _NAMES if assets and (path := shutil.which(name, path=assets))}
    found = {name: path for name in _NAMES if (path := supplied.get(name) or shutil.which(name))}
    if missing := [name for name in _NAMES if name not in found]:
        try:
            downloaded = conda_prefix("kubernetes", _SPECS) / "bin"
        except TenureError as error:
            raise TenureError(
                f"{error}\nTo supply the control plane yourself, put {', '.join(missing)} on PATH "
                "or in a folder named by KUBEBUILDER_ASSETS."
            ) from error
        found = {name: supplied.get(name, str(downloaded / name)) for name in _NAMES}
    return Binaries(*(Path(found[name]).absolute() for name in _NAMES))
