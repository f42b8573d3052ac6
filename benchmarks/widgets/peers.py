"""The programs that are compared, and how each is started."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
OPERATOR = HERE.parents[1] / "examples/explore/tenure_operator.py"
WORKERS = 16


def commands(folder):
    """By name. The Go peer is built into the folder."""
    peers = {
        "Tenure": _tenure(OPERATOR),
        "kopf": [sys.executable, "-m", "kopf", "run", "--standalone", HERE / "kopf_peer.py"],
    }
    if shutil.which("go"):
        subprocess.run(
            ["go", "build", "-o", folder / "peer", "."], cwd=HERE / "controller-runtime", check=True
        )
        peers["controller-runtime"] = [folder / "peer", "-report"]
        peers["bare controller-runtime"] = [folder / "peer"]
    else:
        print("controller-runtime is left out, because Go is not installed.", file=sys.stderr)
    return peers


def rechecking():
    return _tenure(HERE / "rechecking.py")


def environment(kubeconfig, namespace, store):
    settings = {"NAMESPACE": namespace, "STORE": store, "WORKERS": str(WORKERS)}
    return {
        **settings,
        **{f"TENURE_{name}": value for name, value in settings.items()},
        "KOPF_RUN_NAMESPACES": namespace,
        "KUBECONFIG": str(kubeconfig),
    }


def _tenure(target):
    flags = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    return [sys.executable, "-m", "tenure", "run", *flags, target]
