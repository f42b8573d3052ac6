"""Faults at a driver's calls, for providers that do not speak HTTP."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from tenure.explorer.faults.plans import Call
from tenure.explorer.faults.traffic import Injected, Traffic
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Fix, Handle, Refused
from tenure.lifecycle.external.calls import implements
from tenure.runtime.threads import Blocking

_CHANGES = ("create", "mark", "delete")


def with_driver_faults(controller: Controller[Any], traffic: Traffic) -> Controller[Any]:
    """The controller with drivers whose calls go through the traffic."""
    drivers = [driver() if isinstance(driver, type) else copy.copy(driver) for driver in controller.drivers]
    for driver in drivers:
        seen: dict[str, object] = {}
        for verb in ("find", "update", *_CHANGES):
            if verb == "mark" and not implements(driver.mark):
                continue  # The runtime would take the wrapper for a `mark` of the driver's own.
            object.__setattr__(driver, verb, _through(traffic, driver, verb, getattr(driver, verb), seen))
        if implements(driver.find_many):
            object.__setattr__(driver, "find_many", _listing_through(traffic, driver, driver.find_many))
        if implements(driver.fixes):
            object.__setattr__(driver, "fixes", _fixes_through(traffic, driver, driver.fixes))
    return dataclasses.replace(controller, drivers=tuple(drivers))


def _listing_through(
    traffic: Traffic, driver: AnyDriver, find_many: Callable[..., Awaitable[Any]]
) -> Callable[..., Awaitable[Any]]:
    through = _through(traffic, driver, "find_many", lambda _, ats: find_many(ats), {})
    return lambda ats: through(ats[0], ats)


def _fixes_through(
    traffic: Traffic, driver: AnyDriver, fixes: Callable[..., Iterable[Fix]]
) -> Callable[..., Iterator[Fix]]:
    """The request of each fix counts as one update."""

    async def send(at: Handle[Any], fix: Fix) -> bool:
        await fix.send()
        return True

    def intercepted(at: Handle[Any], want: object, found: object) -> Iterator[Fix]:
        update = _through(traffic, driver, "update", send, {})
        for fix in fixes(at, want, found):
            yield dataclasses.replace(fix, send=functools.partial(update, at, fix))

    return intercepted


def _through(
    traffic: Traffic, driver: AnyDriver, verb: str, method: Callable[..., Any], seen: dict[str, object]
) -> Callable[..., Awaitable[Any]]:
    async def intercepted(at: Handle[Any], *arguments: Any) -> Any:
        text = f"provider: {driver.name}.{verb} for {at.owner.name}"
        call = Call(f"provider.{verb}.{driver.name}", text, mutates=verb in _CHANGES, provider=True)

        async def send() -> Any:
            if verb == "find" and traffic.lagging and at.marker in seen:
                traffic.timeline.add(f"{text} is answered as before the change")
                return seen[at.marker]
            call.result = "failed"
            result = await method(at, *arguments)
            call.result = "done"
            if verb == "find":
                seen[at.marker] = result
            # Only its result tells whether an update has changed anything.
            call.mutates = call.mutates or (verb == "update" and bool(result))
            return result

        try:
            return await traffic.exchange(call, send)
        except Injected as error:
            if verb == "create" and error.status < 500:
                raise Refused(str(error)) from None
            raise

    # A plain `def` method may call another, from its thread, where nothing can be awaited.
    return lambda at, *arguments: (method if isinstance(at, Blocking) else intercepted)(at, *arguments)
