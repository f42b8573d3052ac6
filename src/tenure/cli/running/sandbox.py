"""What `tenure dev` does: start a cluster, fill it, watch it and tear it down."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import shlex
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Literal

from rich.console import Console
from rich.live import Live

from tenure.cli.output import count, print_json
from tenure.cli.running.board import Board, read_board
from tenure.cli.running.shutdown import interrupt_on_stop_signals, run_until_signal
from tenure.kube.admission.offline import validate
from tenure.kube.client.api import Client
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.client.connect import connect
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.versions import newest
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.local.binaries import find_binaries
from tenure.local.services import local_service
from tenure.process.manager import Manager
from tenure.targets import Options, check_setups, kinds_of, load_targets
from tenure.webhooks.local import local_webhooks

_POLL = 0.5


@dataclasses.dataclass
class Sandbox:
    targets: Sequence[str]
    options: Options
    documents: Sequence[Document]
    settings: Settings
    report: Literal["live", "text", "json"]
    keep_running: bool
    timeout: float

    def __post_init__(self) -> None:
        self.controllers = load_targets(self.targets, self.options)
        self._kinds = [kind for kind in kinds_of(self.controllers) if kind.origin != "builtin"]
        self._plane = ControlPlane(controller_manager=False)
        self._out = Console(markup=False, highlight=False, emoji=False)
        self._notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def run(self) -> bool:
        """Returns True if everything settled, or if the user stopped a run that was to keep running."""
        # Check everything that needs no cluster before starting one.
        for kind in self._kinds:
            crd_for(kind)
        if errors := [str(found) for found in validate(self.documents, self._kinds) if not found.warning]:
            raise TenureError("\n".join(errors))
        interrupt_on_stop_signals()
        try:
            find_binaries()
            with contextlib.ExitStack() as stack:
                self._start_providers(stack)
                self._notes.print("Starting etcd and kube-apiserver")
                stack.enter_context(self._plane)
                settled = run_until_signal(self._serve())
        except KeyboardInterrupt:
            settled = None
        return self.keep_running if settled is None else settled

    def _start_providers(self, stack: contextlib.ExitStack) -> None:
        def serve(name: str, command: Callable[[int], Sequence[str]]) -> str:
            url = stack.enter_context(local_service(name, command))
            self._notes.print(f"Started {name} at {url}")
            return url

        self.options = {
            setup: setup.local(chosen, serve) if setup.local else chosen
            for setup, chosen in self.options.items()
        }
        self.controllers = load_targets(self.targets, self.options)

    async def _serve(self) -> bool:
        await check_setups(self.options)
        async with contextlib.AsyncExitStack() as stack:
            client = await stack.enter_async_context(await connect(self._plane.kubeconfig))
            await self._fill(client, stack)
            manager = await stack.enter_async_context(Manager(self.controllers, client, self.settings))
            self._introduce()
            tasks = [asyncio.create_task(manager.failed()), asyncio.create_task(self._watch(client, manager))]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                return bool(done.pop().result())
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _fill(self, client: Client, stack: contextlib.AsyncExitStack) -> None:
        own_crds = [doc for doc in self.documents if doc.body["kind"] == "CustomResourceDefinition"]
        supplied = {
            _metadata(doc).get("name") for doc in own_crds if isinstance(_metadata(doc).get("name"), str)
        }
        kinds = [kind for kind in self._kinds if kind.crd_name not in supplied]
        # Stand-ins with older versions need the conversion webhook too.
        with_webhooks = [kind for kind in kinds if kind.origin == "own" or kind.older]
        await stack.enter_async_context(local_webhooks(with_webhooks, client))
        await install_crds(client, [crd_for(kind) for kind in kinds if kind not in with_webhooks])
        # The model of another project's kind is partial, so it cannot convert for that project's real CRD.
        convertible = [kind for kind in self._kinds if kind.origin == "own" or kind in kinds]
        for document in own_crds:
            async with _blamed(document):
                await install_crds(client, [document.body])
        self._plane.restart_controller_manager()
        namespaces = {"default"}
        for document in self.documents:
            async with _blamed(document):
                namespace = _metadata(document).get("namespace")
                if namespace and isinstance(namespace, str) and namespace not in namespaces:
                    await apply(
                        client, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
                    )
                    namespaces.add(namespace)
                stored = await apply(client, newest(document.body, convertible))
            if document.body["kind"] == "Namespace":
                namespaces.add(stored["metadata"]["name"])

    def _introduce(self) -> None:
        applied = count(len(self.documents), "object")
        self._notes.print(f"Applied {applied}; running {count(len(self.controllers), 'controller')}")
        if self.keep_running:
            kubeconfig, tools = (
                shlex.quote(str(path)) for path in (self._plane.kubeconfig, self._plane.kubectl)
            )
            self._notes.print(
                f"\nIn another terminal:\n\n  export KUBECONFIG={kubeconfig}\n"
                f"  alias kubectl={shlex.quote(tools)}  # if you have none\n\n"
                "Ctrl-C stops the cluster and discards it.\n"
            )

    async def _watch(self, client: Client, manager: Manager) -> bool:
        boards = self._boards(client, manager)
        if self.report == "live":
            with Live(console=self._out, auto_refresh=False) as live:
                async for board, settled in boards:
                    live.update(board.render("Settled" if settled else "Working"), refresh=True)
        deadline = time.monotonic() + self.timeout
        board, settled = await anext(boards)
        while not settled and time.monotonic() < deadline:
            board, settled = await anext(boards)
        self._print(board, settled)
        while self.keep_running:
            await asyncio.sleep(_POLL)
            self._plane.check()
        return settled

    async def _boards(self, client: Client, manager: Manager) -> AsyncIterator[tuple[Board, bool]]:
        """Yields snapshots, and whether each has settled: controllers idle, objects ready and unchanged."""
        controlled = {controller.kind.crd_name for controller in self.controllers}
        previous = None
        while True:
            started, idle = time.monotonic(), manager.idle
            try:
                board = await read_board(client, self._kinds, controlled)
            finally:
                self._plane.check()
            yield board, idle and manager.idle and not board.unready and board.versions == previous
            previous = board.versions
            # With thousands of objects, watching must not use more CPU than the controllers.
            await asyncio.sleep(max(_POLL, 3 * (time.monotonic() - started)))

    def _print(self, board: Board, settled: bool) -> None:
        if self.report == "json":
            report = {"settled": settled, "unready": board.unready, "objects": board.objects}
            print_json(report | ({"kubeconfig": str(self._plane.kubeconfig)} if self.keep_running else {}))
            return
        if not self._out.is_terminal:
            self._out.width = 10_000
        verdict = "Settled" if settled else f"Not settled after {self.timeout:g} s"
        self._out.print(board.render(verdict))


def _metadata(document: Document) -> dict[str, Any]:
    metadata = document.body.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


@contextlib.asynccontextmanager
async def _blamed(document: Document) -> AsyncIterator[None]:
    try:
        yield
    except TenureError as error:
        raise TenureError(
            f"{document.source}:{document.line}: document {document.number}: {error}"
        ) from error
