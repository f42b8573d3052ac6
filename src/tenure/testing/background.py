"""Controllers in a thread of their own, so that a synchronous test can watch them work."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import structlog

from tenure.kube.client.api import Client
from tenure.kube.client.connect import connect
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.settings import Settings
from tenure.process.manager import Manager
from tenure.runtime.logs import configure_logs


class Running:
    """Has started when the constructor returns. `stop` drains it, and raises if it had died."""

    manager: Manager

    def __init__(
        self,
        controllers: Sequence[Controller[Any]],
        kubeconfig: Path,
        settings: Settings,
        *,
        webhooks: Callable[[Client], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext,
    ) -> None:
        if not structlog.is_configured():
            configure_logs("debug", "text")
        self._webhooks = webhooks
        self._started = concurrent.futures.Future[None]()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run(controllers, kubeconfig, settings)),
            name="tenure",
            daemon=True,
        )
        self._thread.start()
        self._started.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _run(
        self, controllers: Sequence[Controller[Any]], kubeconfig: Path, settings: Settings
    ) -> None:
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        try:
            async with (
                await connect(kubeconfig) as client,
                self._webhooks(client),
                Manager(controllers, client, settings) as self.manager,
            ):
                self._started.set_result(None)
                with contextlib.suppress(asyncio.CancelledError):
                    await self.manager.failed()
        except BaseException as error:
            if self._started.done():
                self._failure = error
            else:
                self._started.set_exception(error)

    def stop(self) -> None:
        """Lets running reconciles end, and stops the controllers. Raises what they died of, if they did."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            if self._task and self.manager.alive:  # A dead one is stopping already.
                self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        failure, self._failure = self._failure, None
        if failure:
            raise failure
