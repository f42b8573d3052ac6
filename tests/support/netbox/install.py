"""Installs NetBox and its stores into the user's cache. Nothing needs root or a compiler."""

import contextlib
import os
import stat
from pathlib import Path
from unittest import mock

from tenure.local import conda_prefix
from tests.support.environments import virtualenv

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
    return virtualenv("netbox", HERE / "requirements.txt", "--only-binary=:all:")
