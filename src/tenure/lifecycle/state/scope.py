"""The state of one reconcile, which its parts share."""

from __future__ import annotations

from tenure.kube.model.resource import Resource
from tenure.lifecycle.state.current import Current
from tenure.lifecycle.state.dependencies import Dependencies
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.reads import Reads
from tenure.lifecycle.state.services import Services
from tenure.lifecycle.state.transaction import Transaction
from tenure.runtime.logs import log


class Scope:
    """With `exists=False` the object has gone: nothing is stored on it, and `events_on` gets its events."""

    def __init__(
        self,
        services: Services,
        obj: Resource,
        memory: Memory,
        *,
        exists: bool = True,
        events_on: Resource | None = None,
    ) -> None:
        self.services = services
        self.memory = memory
        self.reads = Reads(services.cache, services.controller, memory)
        self.current = Current(services.cache, obj, exists=exists)
        self.transaction = Transaction(services, self.current, memory)
        self.dependencies = Dependencies(services.guards, self.transaction, obj.ref)
        self.listing, memory.listing = memory.listing, None
        """It serves this reconcile only."""
        self._events_on = events_on

    @property
    def obj(self) -> Resource:
        return self.current.obj

    async def commit(self) -> None:
        """Stores the finalizer and the ledger, then guards the dependencies. Call it before every effect."""
        self.services.check_lease()
        await self.transaction.commit()
        await self.dependencies.guard()

    def use(self, dependency: Resource, *, status: bool = True) -> None:
        """Has the dependency guarded from the next commit on."""
        controller = self.services.controller
        if dependency.__kind__ not in controller.uses:
            raise TypeError(f"add {type(dependency).__name__} to `uses=` of controller {controller.name}")
        self.dependencies.use(dependency, status=status)

    def event(self, reason: str, note: str, *, warning: bool = True, each: bool = False) -> None:
        """With `each`, the event does not count towards the object's limit."""
        about = self._events_on or self.obj
        self.services.recorder.record(about, reason, self.reads.redact(note), warning=warning, each=each)

    def warn(self, reason: str, note: str) -> None:
        """An event and a log line, since events expire and a terminating namespace takes none."""
        log.warning(note, object=str(self.obj.ref))
        self.event(reason, note)
