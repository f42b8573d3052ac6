"""One version of the code on the cluster of `tenure dev`: installing it, running it and showing it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from rich.console import Console
from rich.live import Live

from tenure.cli.output import count, print_json, printable
from tenure.cli.running.board import Board, read_board
from tenure.cli.running.debugging import is_at_a_prompt, pausing_at_prompts
from tenure.cli.running.program import Program, Request
from tenure.kube.client.api import Client
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.client.connect import connect
from tenure.kube.client.discovery import discover
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.resource import Kind
from tenure.kube.model.versions import newest
from tenure.kube.schema.crd import crd_for
from tenure.process.manager import Manager
from tenure.targets import check_setups, distinct, kinds_of
from tenure.webhooks.local import local_webhooks
from tenure.webhooks.registration import kinds_to_protect

_POLL = 0.5
_TRIES = 100
_PASSING = ("connection refused", "invalid group/version")
_CRD = "CustomResourceDefinition"

Applied: TypeAlias = dict[str, list[dict[str, Any]]]
"""For each object, its manifests as they were when all were last applied."""


class Cluster(NamedTuple):
    kubeconfig: Path
    kubectl: Path


class Session:
    """It updates `applied`, and calls `on_crds` once it has installed the CRDs."""

    _client: Client
    _manager: Manager

    def __init__(
        self,
        request: Request,
        program: Program,
        cluster: Cluster,
        applied: Applied,
        on_crds: Callable[[], None],
    ) -> None:
        self._request, self._program, self._cluster = request, program, cluster
        self._applied, self._on_crds = applied, on_crds
        self._out = Console(markup=False, highlight=False, emoji=False)
        self._notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._out, auto_refresh=False, transient=True)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(pausing_at_prompts(self._live.stop))
            await check_setups(self._program.options)
            self._client = await stack.enter_async_context(await connect(self._cluster.kubeconfig))
            convertible = await self._install_kinds(stack)
            if not self._applied:
                await self._apply_manifests(convertible)
            manager = Manager(self._program.controllers, self._client, self._request.settings)
            self._manager = await stack.enter_async_context(manager)
            # After a reload the controllers go first: they may have to repair what a retired version left.
            await self._apply_manifests(convertible)
            stack.callback(self._live.stop)
            yield

    async def watch(self, until: Coroutine[Any, Any, None] | None = None) -> bool:
        """Returns whether everything has settled. A run that keeps running returns only with `until`."""
        work = [self._manager.failed(), self._show(), *([until] if until else ())]
        tasks = [asyncio.create_task(each) for each in work]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return bool(done.pop().result())
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def note(self, text: str) -> None:
        self._live.stop()  # The next table starts it again, below the note.
        self._notes.print("\n".join(map(printable, text.split("\n"))))

    def introduce(self, watched: int = 0) -> None:
        applied = count(len(self._program.documents), "object")
        self.note(f"Applied {applied}; running {count(len(self._program.controllers), 'controller')}")
        if self._request.keep_running:
            kubeconfig, tools = (shlex.quote(str(path)) for path in self._cluster)
            self.note(
                f"\nIn another terminal:\n\n  export KUBECONFIG={kubeconfig}\n"
                f"  alias kubectl={shlex.quote(tools)}  # if you have none\n\n"
                f"Watching {count(watched, 'file')} for changes. Ctrl-C stops the cluster and discards it.\n"
            )

    async def _install_kinds(self, stack: contextlib.AsyncExitStack) -> list[Kind]:
        """Returns the kinds whose manifests can be converted here."""
        client, documents = self._client, self._program.documents
        own_crds = [doc for doc in documents if doc.body["kind"] == _CRD]
        supplied = {
            _metadata(doc).get("name") for doc in own_crds if isinstance(_metadata(doc).get("name"), str)
        }
        kinds = [kind for kind in self._program.kinds if kind.crd_name not in supplied]
        # Stand-ins with older versions need the conversion webhook too.
        with_webhooks = [kind for kind in kinds if kind.origin == "own" or kind.older]
        protected = kinds_to_protect(self._program.controllers)
        await stack.enter_async_context(local_webhooks(with_webhooks, client, protects=protected))
        await install_crds(client, [crd_for(kind) for kind in kinds if kind not in with_webhooks])
        # The model of another project's kind is partial, so it cannot convert for that project's real CRD.
        convertible = [kind for kind in self._program.kinds if kind.origin == "own" or kind in kinds]
        for document in own_crds:
            async with _blamed(document):
                await install_crds(client, [document.body])
        self._on_crds()
        return convertible

    async def _apply_manifests(self, convertible: list[Kind]) -> None:
        client, namespaces = self._client, {"default"}
        # What a person has changed or deleted with kubectl stays so until its manifest changes.
        changed = [
            doc for doc in self._program.documents if doc.body not in self._applied.get(_identity(doc), ())
        ]
        for document in changed:
            async with _blamed(document):
                namespace = _metadata(document).get("namespace")
                if namespace and isinstance(namespace, str) and namespace not in namespaces:
                    await _ensure_namespace(client, namespace)
                    namespaces.add(namespace)
                await _once_reloaded(functools.partial(apply, client, newest(document.body, convertible)))
        self._applied.clear()
        for document in self._program.documents:
            self._applied.setdefault(_identity(document), []).append(document.body)

    async def _show(self) -> bool:
        boards, clock = self._boards(), asyncio.get_running_loop().time
        if self._request.report == "live":
            async for board, settled in boards:
                if is_at_a_prompt():  # In a driver's thread, while the loop goes on.
                    continue
                self._live.start()
                self._live.update(board.render("Settled" if settled else "Working"), refresh=True)
        deadline = clock() + self._request.timeout
        board, settled = await anext(boards)
        while not settled and clock() < deadline:
            board, settled = await anext(boards)
        self._print(board, settled)
        if self._request.keep_running:
            await asyncio.Event().wait()
        return settled

    async def _boards(self) -> AsyncIterator[tuple[Board, bool]]:
        """Yields snapshots, and whether each has settled: controllers idle, objects ready and unchanged."""
        controlled = {
            each.kind.crd_name for each in self._program.controllers if each.kind.origin != "builtin"
        }
        kinds, manager, clock = await self._shown_kinds(), self._manager, asyncio.get_running_loop().time
        previous = None
        while True:
            started, idle = clock(), manager.idle
            board = await read_board(self._client, kinds, controlled)
            yield board, idle and manager.idle and not board.unready and board.versions == previous
            previous = board.versions
            # With thousands of objects, watching must not use more CPU than the controllers.
            await asyncio.sleep(max(_POLL, 3 * (clock() - started)))

    async def _shown_kinds(self) -> list[Kind]:
        """Those that the controllers touch, custom ones first, and those of the manifests."""
        kinds = [*self._program.kinds, *kinds_of(self._program.controllers)]
        known = {(kind.group, kind.name) for kind in kinds}
        for body in (document.body for document in self._program.documents):
            name = body["apiVersion"].rpartition("/")[0], body["kind"]
            if name not in known and body["kind"] not in (_CRD, "Namespace"):
                known.add(name)
                kinds.append(await discover(self._client, body["apiVersion"], body["kind"]))
        return distinct(kinds)

    def _print(self, board: Board, settled: bool) -> None:
        request = self._request
        if request.report == "json":
            report = {"settled": settled, "unready": board.unready, "objects": board.objects}
            print_json(
                report | ({"kubeconfig": str(self._cluster.kubeconfig)} if request.keep_running else {})
            )
            return
        if not self._out.is_terminal:
            self._out.width = 10_000
        self._out.print(board.render("Settled" if settled else f"Not settled after {request.timeout:g} s"))


def _metadata(document: Document) -> dict[str, Any]:
    metadata = document.body.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def _identity(document: Document) -> str:
    body, metadata = document.body, _metadata(document)
    return f"{body['apiVersion']} {body['kind']} {metadata.get('namespace')} {metadata.get('name')}"


async def _ensure_namespace(client: Client, name: str) -> None:
    """An apply would take away the labels that a manifest has given it."""
    try:
        await client.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    except ApiError as error:
        if error.code != 409:
            raise


async def _once_reloaded(request: Callable[[], Awaitable[object]]) -> None:
    """For a moment after a reload, the API server calls the old port, and objects name a retired version."""
    for tries_left in reversed(range(_TRIES)):
        try:
            await request()
            return
        except ApiError as error:
            if not (tries_left and any(words in str(error) for words in _PASSING)):
                raise
        await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def _blamed(document: Document) -> AsyncIterator[None]:
    try:
        yield
    except TenureError as error:
        raise TenureError(
            f"{document.source}:{document.line}: document {document.number}: {error}"
        ) from error
