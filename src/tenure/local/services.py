"""Programs that serve HTTP on loopback, such as a stand-in for a provider."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Callable, Iterator, Sequence

from tenure.local.process import Child, ScratchDir


@contextlib.contextmanager
def local_service(name: str, command: Callable[[int], Sequence[str]]) -> Iterator[str]:
    """Runs the command for a free port, and gives its URL once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def listens() -> bool:
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
        return True

    with ScratchDir() as folder, Child(command(port), log=folder / "log", name=name) as child:
        child.wait_until(listens)
        yield f"http://127.0.0.1:{port}"
