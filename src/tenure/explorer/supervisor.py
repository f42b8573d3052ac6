"""Starting the controller, killing it, and starting it again as a kubelet would."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import io
import os
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import structlog

from tenure.explorer.driver_faults import with_driver_faults
from tenure.explorer.scenario import Command, Controllers, Subject, Variables, fill
from tenure.explorer.traffic import Traffic
from tenure.kube.client.connect import connect
from tenure.kube.errors import TenureError
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.manager.manager import Manager
from tenure.lifecycle.settings import Settings
from tenure.local import Child
from tenure.targets import load_targets, setups_of

_STARTS_WITHIN = 120.0
_LOG = contextvars.ContextVar[io.StringIO]("log")


@contextlib.contextmanager
def logs_by_plan() -> Iterator[None]:
    """Sends what a controller in this process logs to the log of its own plan."""
    before = structlog.get_config()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
        ],
        wrapper_class=structlog.make_filtering_bound_logger("info"),
        logger_factory=lambda *_: _Sink(_LOG.get(io.StringIO())),
    )
    try:
        yield
    finally:
        structlog.configure(**before)


class _Sink:
    def __init__(self, log: io.StringIO) -> None:
        self.info = self.warning = self.error = self.critical = lambda line: print(line, file=log)


def controllers_of(subject: Controllers, variables: Variables | None = None) -> list[Controller[Any]]:
    """Without variables, they are good for reading their declarations only."""
    setups = [setup for target in subject.targets for setup in setups_of(target)]
    if unknown := subject.options.keys() - {name for s in setups for name in s.options.__struct_fields__}:
        raise TenureError(f"no target of the scenario has an option {min(unknown)}")
    given = fill(subject.options, variables) if variables else {}
    options = {
        s: s.options(**{k: v for k, v in given.items() if k in s.options.__struct_fields__}) for s in setups
    }
    return load_targets(subject.targets, options)


class Supervisor:
    def __init__(
        self,
        subject: Subject,
        variables: Variables,
        traffic: Traffic,
        folder: Path,
        plain_kubeconfig: Path,
        *,
        at_drivers: bool,
    ) -> None:
        self.subject = subject
        """What the next start runs."""
        self.variables = variables
        self.deaths = 0
        """How often the controller has ended without being killed."""
        self._traffic, self._plain_kubeconfig, self._at_drivers = traffic, plain_kubeconfig, at_drivers
        self._log_file = folder / "controller.log"
        self._log = io.StringIO()
        self._task: asyncio.Task[None] | None = None

    @property
    def log(self) -> str:
        printed = self._log_file.read_text(errors="replace") if self._log_file.exists() else ""
        return printed + self._log.getvalue()

    async def start(self) -> None:
        """Returns once the controller lists or watches, or has died trying."""
        self._traffic.listening.clear()
        self._task = asyncio.create_task(self._keep_running())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._traffic.listening.wait(), _STARTS_WITHIN)

    async def kill(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
            await asyncio.wait([task])

    async def _keep_running(self) -> None:
        _LOG.set(self._log)
        me = asyncio.current_task()
        while True:
            try:
                await self._run()
            except Exception as error:
                print(error if isinstance(error, TenureError) else traceback.format_exc(), file=self._log)
            if self._task is not me:
                return
            self.deaths += 1
            self._traffic.timeline.add("the controller has ended by itself, and is started again")
            self._traffic.listening.set()
            await asyncio.sleep(0.5)

    async def _run(self) -> None:
        subject = self.subject
        if isinstance(subject, Command):
            await self._run_command(subject)
        elif isinstance(subject, Controllers):
            await self._run_controllers(subject)
        else:
            await subject(self.variables)

    async def _run_command(self, command: Command) -> None:
        # With these, a client library would prefer the cluster that the explorer's own pod is in.
        env = {
            name: value for name, value in os.environ.items() if not name.startswith("KUBERNETES_SERVICE_")
        }
        env |= dict.fromkeys(["KUBECONFIG", "TENURE_KUBECONFIG"], self.variables["kubeconfig"])
        env |= fill(command.env, self.variables)
        child = Child(fill(command.arguments, self.variables), log=self._log_file, env=env)
        try:
            while child.returncode is None:
                await asyncio.sleep(0.1)
            raise TenureError(f"{child.name} ended with status {child.returncode}")
        finally:
            child.kill()

    async def _run_controllers(self, subject: Controllers) -> None:
        # Every start opens a connection for each kind, and both ends of a TLS handshake would be ours.
        kubeconfig = str(self._plain_kubeconfig)
        controllers = controllers_of(subject, {**self.variables, "kubeconfig": kubeconfig})
        if self._at_drivers:
            controllers = [with_driver_faults(controller, self._traffic) for controller in controllers]
        settings = Settings(time_scale=subject.time_scale, drain_seconds=0)
        async with (
            await connect(kubeconfig) as client,
            Manager(controllers, client, settings) as manager,
        ):
            await manager.failed()
