"""A real NetBox with its PostgreSQL and Redis, as child processes on loopback."""

import contextlib
import dataclasses
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

from tenure.local import Child, ScratchDir
from tests.support.environments import digest, free_ports, locked, run
from tests.support.netbox import install

_SWITCH_USER = (
    "import os, sys; os.setgroups([]); os.setgid(int(sys.argv[2])); os.setuid(int(sys.argv[1])); "
    "os.execv(sys.argv[3], sys.argv[3:])"
)


@dataclasses.dataclass(frozen=True)
class NetBoxServer:
    url: str
    token: str

    def call(self, method, path, body=None):
        """A request as the administrator."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{path}", data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=600
            ) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"NetBox answered {error.code}: {error.read()[:2000]}") from None


@contextlib.contextmanager
def running_netbox():
    stores, venv = install.stores(), install.netbox()
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(ScratchDir("tenure-netbox-"))
        password = secrets.token_hex(16)
        postgres_port, redis_port, port = free_ports(3)
        env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "NETBOX_ROOT": str(home),
            "NETBOX_SECRET": secrets.token_hex(32),
            "DJANGO_SETTINGS_MODULE": "netbox.settings",
            "STORE_PASSWORD": password,
            "POSTGRES_PORT": str(postgres_port),
            "REDIS_PORT": str(redis_port),
            "PGPASSWORD": password,
        }
        (home / "conf").mkdir()
        shutil.copy(install.HERE / "configuration.py", home / "conf")
        shutil.copy(install.HERE / "wsgi.py", home)

        stack.enter_context(_postgres(stores, postgres_port, password))
        stack.enter_context(_redis(stores, redis_port, password, home))
        _load_schema(stores, venv, env)

        options = ["--bind", f"127.0.0.1:{port}", "--threads=8", "--timeout=0", "--no-control-socket"]
        web = Child([venv / "bin/gunicorn", "wsgi", *options], log=home / "netbox.log", cwd=home, env=env)
        stack.callback(web.kill)
        web.wait_until(lambda: (home / "token").read_text(), timeout=600)
        server = NetBoxServer(f"http://127.0.0.1:{port}", (home / "token").read_text())
        # The first request loads the rest of NetBox, which takes longer than a controller would wait.
        server.call("GET", "status/")
        yield server


@contextlib.contextmanager
def _postgres(prefix, port, password):
    with ScratchDir("tenure-postgres-") as home:
        (home / "password").write_text(password)
        launcher = []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")  # PostgreSQL refuses to run as root
            for path in (home, home / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
            launcher = [sys.executable, "-c", _SWITCH_USER, str(user.pw_uid), str(user.pw_gid)]

        options = [
            "-Unetbox",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-EUTF8",
            "--locale=C",
            "--no-sync",
        ]
        run([*launcher, prefix / "bin/initdb", "-Ddata", *options], cwd=home, env={"TZ": "UTC"})
        settings = [
            f"--port={port}",
            "--listen_addresses=127.0.0.1",
            "--unix_socket_directories=",
            "--dynamic_shared_memory_type=mmap",
            "--fsync=off",
            "--jit=off",
        ]
        command = [*launcher, prefix / "bin/postgres", "-Ddata", *settings]
        with Child(command, log=home / "log", cwd=home, env={"LC_ALL": "C"}, name="postgres") as child:
            try:
                ready = [prefix / "bin/pg_isready", "-q", "-h127.0.0.1", f"-p{port}"]
                child.wait_until(lambda: subprocess.run(ready, env={}).returncode == 0)
                yield
            finally:
                child.send_signal(signal.SIGQUIT)  # SIGTERM would wait for its clients


@contextlib.contextmanager
def _redis(prefix, port, password, home):
    (home / "redis.conf").write_text(f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {password}\n')
    with Child([prefix / "bin/redis-server", "redis.conf"], log=home / "redis.log", cwd=home) as child:
        child.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield


def _load_schema(stores, venv, env):
    """Fills the empty database from the cached dump, which the first run makes."""
    script = install.HERE / "schema.py"
    dump = venv / f"schema-{digest(script.read_bytes())}.sql"
    database = ["-h127.0.0.1", f"-p{env['POSTGRES_PORT']}", "-Unetbox", "-dpostgres"]
    with locked(dump):
        if not dump.exists():
            run([venv / "bin/python", "-P", script], env=env)
            partial = dump.with_suffix(".partial")
            run([stores / "bin/pg_dump", *database, "-f", partial], env=env)
            partial.rename(dump)
            return
    run([stores / "bin/psql", *database, "-qX1", "-vON_ERROR_STOP=1", "-f", dump], env=env)
