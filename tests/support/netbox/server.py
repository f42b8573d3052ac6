"""A real NetBox with its PostgreSQL and Redis, as child processes on loopback."""

import contextlib
import dataclasses
import json
import os
import secrets
import shutil
import socket
import urllib.error
import urllib.parse
import urllib.request

from tenure.local import Child, ScratchDir
from tenure.local.database import postgres, postgres_programs
from tests.support.environments import digest, free_ports, locked, run
from tests.support.netbox import install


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
    redis, venv = install.redis(), install.netbox()
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(ScratchDir("tenure-netbox-"))
        database = urllib.parse.urlsplit(stack.enter_context(postgres()))
        password, postgres_port = database.password, database.port
        redis_port, port = free_ports(2)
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

        stack.enter_context(_redis(redis, redis_port, password, home))
        _load_schema(postgres_programs(), venv, env)

        options = ["--bind", f"127.0.0.1:{port}", "--threads=8", "--timeout=0", "--no-control-socket"]
        web = Child([venv / "bin/gunicorn", "wsgi", *options], log=home / "netbox.log", cwd=home, env=env)
        stack.callback(web.kill)
        web.wait_until(lambda: (home / "token").read_text(), timeout=600)
        server = NetBoxServer(f"http://127.0.0.1:{port}", (home / "token").read_text())
        # The first request loads the rest of NetBox, which takes longer than a controller would wait.
        server.call("GET", "status/")
        yield server


@contextlib.contextmanager
def _redis(prefix, port, password, home):
    (home / "redis.conf").write_text(f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {password}\n')
    with Child([prefix / "bin/redis-server", "redis.conf"], log=home / "redis.log", cwd=home) as child:
        child.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield


def _load_schema(programs, venv, env):
    """Fills the empty database from the cached dump, which the first run makes."""
    script = install.HERE / "schema.py"
    dump = venv / f"database-{digest(script.read_bytes())}.sql"
    database = ["-h127.0.0.1", f"-p{env['POSTGRES_PORT']}", "-Upostgres", "-dpostgres"]
    with locked(dump):
        if not dump.exists():
            run([venv / "bin/python", "-P", script], env=env)
            partial = dump.with_suffix(".partial")
            run([programs / "pg_dump", *database, "-f", partial], env=env)
            partial.rename(dump)
            return
    run([programs / "psql", *database, "-qX1", "-vON_ERROR_STOP=1", "-f", dump], env=env)
