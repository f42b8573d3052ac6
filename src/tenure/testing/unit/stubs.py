"""The provider and the `ctx` of a unit test. No method of a driver that could send a request is called."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.declare.driver import Absent, Busy, Driver, Present, Refused, Seen, Unmarked
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.effects import Found
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.reconcile.context import Context, Ts


class Asked(NamedTuple):
    """The arguments of one `ctx.external`."""

    driver: type[Driver[Any, Any, Any]]
    site: Any
    want: Any
    options: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class _Held:
    owner: Ref
    slot: str
    marker: str | None


@dataclasses.dataclass
class Asks:
    """What one run of the function has asked for."""

    externals: dict[str, Asked] = dataclasses.field(default_factory=dict)
    children: list[Any] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Provider:
    """A provider that makes and deletes at once whatever it is asked to."""

    stubs: Mapping[str, object]
    resources: dict[str, _Held]
    """By ID."""
    made: int = 0
    asks: Asks = dataclasses.field(default_factory=Asks)
    requests: list[tuple[str, str, Any]] = dataclasses.field(default_factory=list)
    deleted: list[str] = dataclasses.field(default_factory=list)
    unstubbed: set[str] = dataclasses.field(default_factory=set)

    def answer(self, name: str) -> object:
        if name not in self.stubs:
            self.unstubbed.add(name)
        if isinstance(stub := self.stubs.get(name), Exception) and not isinstance(stub, Refused):
            raise stub
        return stub

    def add(self, owner: Ref, slot: str, marker: str | None, id: str | None = None) -> str:
        self.made += 1
        id = id or f"{slot}-{self.made}"
        self.resources[id] = _Held(owner, slot, marker)
        return id


class StubbedCalls(Calls):
    def __init__(self, provider: Provider, *parts: Any, **options: Any) -> None:
        super().__init__(*parts, **options)
        self._provider = provider
        self.window = 0.0  # It shows every change at once, and no result may depend on how fast a test runs.

    def may_update(self, entry: Entry, want: object, found: Found) -> bool:
        return False

    async def _call(
        self, verb: str, entry: Entry, call: Callable[[Any], Awaitable[Any]], purpose: str = ""
    ) -> Any:
        async def stubbed(_: object) -> object:
            return self._provider.answer(purpose) if purpose else self._answer(verb, entry)

        return await super()._call(verb, entry, stubbed, purpose)

    def _answer(self, verb: str, entry: Entry) -> object:
        provider, owner, slot = self._provider, self._scope.obj.ref, entry.replaced or entry.slot
        stub = provider.answer(slot)
        marker = None if isinstance(self.driver.identity, Unmarked) else entry.marker
        match verb:
            case "find":
                return self._seen(entry, stub)
            case "create" if isinstance(stub, Refused):
                raise stub
            case "create":
                return provider.add(owner, slot, marker)
            case "mark":
                for id in self._ids_for(entry):
                    provider.resources[id] = _Held(owner, slot, marker)
            case "delete":
                provider.resources.pop(entry.id or "")
                provider.deleted.append(slot)
        return None

    def _ids_for(self, entry: Entry) -> list[str]:
        if entry.id:
            return [entry.id] if entry.id in self._provider.resources else []
        wanted = [_Held(self._scope.obj.ref, entry.slot, entry.marker)]
        asked = self._provider.asks.externals.get(entry.slot)
        if asked and _exists_already(asked.options):
            wanted.append(dataclasses.replace(wanted[0], marker=None))
        return [id for id, held in self._provider.resources.items() if held in wanted]

    def _seen(self, entry: Entry, stub: object) -> Seen[object]:
        ids = self._ids_for(entry)
        if not ids or isinstance(stub, Absent):
            return Absent()
        if isinstance(stub, Busy):
            return Busy(stub.why)
        return [Present(id, stub, marker=self._provider.resources[id].marker) for id in ids]


class RecordingContext(Context):
    def __init__(self, provider: Provider, *parts: Any) -> None:
        super().__init__(*parts)
        self._provider = provider

    async def external(self, slot: str, driver: Any, site: Model, want: object, **options: Any) -> Any:
        provider, owner = self._provider, self._scope.obj.ref
        provider.asks.externals[slot] = Asked(driver, site, want, options)
        has_one = any((held.owner, held.slot) == (owner, slot) for held in provider.resources.values())
        if _exists_already(options) and not has_one and not isinstance(provider.stubs.get(slot), Absent):
            provider.add(owner, slot, None, options["adopt"].id if options.get("adopt") else None)
        return await super().external(slot, driver, site, want, **options)

    async def owns(self, child: Resource, *, co_owners: Sequence[Resource] = ()) -> Any:
        stored = await super().owns(child, co_owners=co_owners)
        # The overlay merges an apply, so what it stores still has the fields that the function has dropped.
        immutable = self._children.ownership_of(child.__kind__).owned.immutable
        self._provider.asks.children.append(stored if immutable else child)
        return stored

    async def request(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        name = f"{method.upper()} {path}"
        if method.upper() != "GET":
            self._acting("request")
            if (request := (method.upper(), path, body)) not in self._provider.requests:
                self._provider.requests.append(request)
        elif name not in self._provider.stubs and not options.get("kubeconfig"):
            return await super().request(method, path, body, **options)
        return self._provider.answer(name)

    def task(self, name: str, function: Any, *arguments: *Ts) -> None:
        """A unit test starts no background task."""


def _exists_already(options: Mapping[str, Any]) -> bool:
    return bool(options.get("adopt")) or options.get("policy") == "observe"
