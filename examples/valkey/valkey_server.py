"""A real Valkey on loopback. `python valkey_server.py FILE` writes a Secret for it to FILE."""

import contextlib
import json
import secrets
import signal
import socket
import sys
from pathlib import Path

import valkey

from tenure.local import Child, ScratchDir, conda_prefix


@contextlib.contextmanager
def running(url=None):
    """Gives the administrator's URL. With an earlier server's, it is that server after a restart."""
    if url is None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            url = f"valkey://:{secrets.token_hex(16)}@127.0.0.1:{probe.getsockname()[1]}"
    login = valkey.connection.parse_url(url)
    program = conda_prefix("valkey", ["valkey-server 9.*"]) / "bin/valkey-server"
    with ScratchDir() as home:
        (home / "conf").write_text(
            'bind {host}\nport {port}\nrequirepass {password}\nsave ""'.format(**login)
        )
        with Child([program, "conf"], log=home / "log", cwd=home) as server:
            server.wait_until(lambda: "Ready to accept connections" in server.output())
            yield url


def secret(url, name="valkey-admin"):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"url": url}}


if __name__ == "__main__":
    with running() as url, contextlib.suppress(KeyboardInterrupt):
        Path(sys.argv[1]).write_text(json.dumps(secret(url)))
        print(f"Valkey is up, and {sys.argv[1]} logs in to it. Ctrl-C discards it.", flush=True)
        signal.pause()
