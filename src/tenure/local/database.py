"""A real PostgreSQL server as a child process on loopback."""

from __future__ import annotations

import contextlib
import os
import pwd
import secrets
import signal
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tenure.kube.errors import TenureError
from tenure.local.conda import cache_dir, install
from tenure.local.process import Child, ScratchDir
from tenure.local.services import reserved_port

_SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "dynamic_shared_memory_type=mmap"]
_ENVIRONMENT = {"TZ": "UTC", "LC_ALL": "C"}


@contextlib.contextmanager
def postgres() -> Iterator[str]:
    """Runs an empty PostgreSQL 17 from conda-forge, and gives its superuser's URL."""
    programs, port, password = postgres_programs(), reserved_port(), secrets.token_hex(16)
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with ScratchDir("tenure-postgres-") as home:

        def start(program: str, *arguments: str) -> Child:
            command: list[str | Path] = [programs / program, "-Ddata", *arguments]
            return Child(command, log=home / "log", cwd=home, env=_ENVIRONMENT, user=user and user.pw_name)

        (home / "password").write_text(password)
        for path in (home, home / "password") if user else ():
            os.chown(path, user.pw_uid if user else -1, -1)
        with start("initdb", "-Upostgres", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "-N") as initdb:
            if initdb.wait():
                raise TenureError(f"initdb failed:\n{initdb.tail()}")
        with start("postgres", f"-p{port}", "-F", *(f"--{setting}" for setting in _SETTINGS)) as server:
            try:
                ready: list[str | Path] = [programs / "pg_isready", "-q", "-h127.0.0.1", f"-p{port}"]
                server.wait_until(lambda: subprocess.run(ready, env={}).returncode == 0)
                yield f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGQUIT)  # SIGTERM would wait for its clients.


def postgres_programs() -> Path:
    if os.geteuid():
        return install("postgresql", ["postgresql 17.*"], cache_dir()) / "bin"
    # The user that runs the server cannot enter root's home.
    cache, umask = Path("/var/tmp/tenure-root-cache"), os.umask(0o022)
    try:
        cache.mkdir(exist_ok=True)
        found = cache.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != 0 or found.st_mode & 0o022:
            raise TenureError(f"{cache} can be changed by users other than root; remove it")
        return install("postgresql", ["postgresql 17.*"], cache) / "bin"
    finally:
        os.umask(umask)
