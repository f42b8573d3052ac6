"""What the passes of one controller share."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from tenure.kube.resource import Kind
from tenure.lifecycle.backends import Backends
from tenure.lifecycle.controller import AnyDriver, Controller
from tenure.lifecycle.guards import Guards
from tenure.lifecycle.kinship import Kinship
from tenure.lifecycle.settings import Settings
from tenure.runtime.cache import Cache
from tenure.runtime.events import Recorder


@dataclasses.dataclass(frozen=True, kw_only=True)
class Services:
    controller: Controller[Any]
    settings: Settings
    cache: Cache
    recorder: Recorder
    guards: Guards
    children: Mapping[Kind, Kinship]
    drivers: Mapping[str, AnyDriver]
    backends: Backends
    installation: Callable[[], Awaitable[str]]
    peers: Mapping[Kind, Controller[Any]]
    """The process's controllers that serve every object of their kind."""
    check_lease: Callable[[], None]
    """Ends the pass if the process has stopped leading, as when something has blocked the loop."""
    aside: Callable[[], AbstractContextManager[None]]
