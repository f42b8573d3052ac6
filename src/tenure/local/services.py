"""Programs that serve HTTP on loopback, such as a stand-in for a provider."""

from __future__ import annotations

import contextlib
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from tenure.local.process import Child, ScratchDir

_RECENT = deque[int](maxlen=256)


def free_port() -> int:
    """A free port that was not handed out recently: the program that got it may still be starting."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            if (port := int(probe.getsockname()[1])) not in _RECENT:
                _RECENT.append(port)
                return port


def reserved_port() -> int:
    """A port that the system gives to no other program for a minute. Bind it with SO_REUSEADDR.

    A server may take seconds to start, and a stranger on its port would meanwhile be taken for it.
    """
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()  # The side that closes first keeps its port, in the state TIME_WAIT.
        return int(server.getsockname()[1])


@contextlib.contextmanager
def local_service(name: str, command: Callable[[int], Sequence[str]], port: int) -> Iterator[str]:
    """Runs the command for the port, and gives its URL once it listens."""

    def listens() -> bool:
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
        return True

    with ScratchDir() as folder, Child(command(port), log=folder / "log", name=name) as child:
        child.wait_until(listens)
        yield f"http://127.0.0.1:{port}"
