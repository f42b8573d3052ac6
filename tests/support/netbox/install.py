"""Installs NetBox and its stores into the user's cache. Nothing needs root or a compiler."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import stat
import subprocess
from pathlib import Path
from unittest import mock

from tenure.local import conda_prefix

HERE = Path(__file__).parent


def stores():
    """The prefix that holds PostgreSQL and Redis."""
    with _reachable_cache() if os.geteuid() == 0 else contextlib.nullcontext():
        return conda_prefix("netbox-stores", ["postgresql 17.*", "redis-server 8.*"])


@contextlib.contextmanager
def _reachable_cache():
    """Moves root's cache out of its home, which the user that runs PostgreSQL cannot enter."""
    cache = Path("/var/tmp/tenure-root-cache")
    umask = os.umask(0o022)
    try:
        cache.mkdir(exist_ok=True)
        found = cache.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != 0 or found.st_mode & 0o022:
            raise RuntimeError(f"{cache} can be changed by users other than root; remove it")
        with mock.patch.dict(os.environ, TENURE_CACHE_DIR=str(cache)):
            yield
    finally:
        os.umask(umask)


def netbox():
    """The virtual environment that holds NetBox."""
    python = conda_prefix("python", ["python 3.12.*"])
    requirements = HERE / "requirements.txt"
    venv = python.with_name(f"netbox-{digest(python.name.encode() + requirements.read_bytes())}")
    with locked(venv):
        if not (venv / "complete").exists():
            shutil.rmtree(venv, ignore_errors=True)
            run([python / "bin/python", "-m", "venv", venv])
            options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
            run([venv / "bin/python", "-m", "pip", "install", *options, "-r", requirements])
            (venv / "complete").touch()
    return venv


def digest(data):
    return hashlib.sha256(data).hexdigest()[:10]


@contextlib.contextmanager
def locked(path):
    """Keeps other test processes away from a path in the cache."""
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run(command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}")
