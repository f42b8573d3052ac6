"""Installs NetBox and its stores into the user's cache. Nothing needs root or a compiler."""

from pathlib import Path

from tenure.local import conda_prefix
from tests.support.environments import virtualenv

HERE = Path(__file__).parent


def redis():
    return conda_prefix("redis", ["redis-server 8.*"])


def netbox():
    """The virtual environment that holds NetBox."""
    return virtualenv("netbox", HERE / "requirements.txt", "--only-binary=:all:")
