"""Python programs that tests run as servers, installed into the user's cache without root."""

import contextlib
import fcntl
import hashlib
import shutil
import socket
import subprocess

from tenure.local import conda_prefix


def virtualenv(name, requirements, *pip_options):
    """A Python 3.12 environment that holds exactly what the file pins."""
    python = conda_prefix("python", ["python 3.12.*"])
    venv = python.with_name(f"{name}-{digest(python.name.encode() + requirements.read_bytes())}")
    with locked(venv):
        if not (venv / "complete").exists():
            shutil.rmtree(venv, ignore_errors=True)
            run([python / "bin/python", "-m", "venv", venv])
            options = ["--quiet", "--no-deps", "--no-compile", *pip_options]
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


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]
