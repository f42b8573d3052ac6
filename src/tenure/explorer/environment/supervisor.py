"""Starting the controller, killing it, and starting it again as a kubelet would."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import io
import re
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import structlog

from tenure.explorer.faults.driver_faults import with_driver_faults
from tenure.explorer.faults.traffic import Traffic
from tenure.explorer.kubernetes import pod
from tenure.explorer.kubernetes.webhooks import Admission
from tenure.explorer.scenario import Command, Controllers, Provider, Subject, Variables, fill
from tenure.kube.client.connect import connect
from tenure.kube.errors import TenureError
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.external.calls import timing_of
from tenure.lifecycle.settings import Settings
from tenure.local import Child
from tenure.process.manager import Manager
from tenure.targets import load_targets, setups_of

RING, SHARDS = "explore", ("first", "second")

_STARTS_WITHIN = 120.0
_LOG = contextvars.ContextVar[io.StringIO]("log")


class SubjectDied(TenureError):
    """The controller has ended by itself. The message has its last words."""


class PortClash(SubjectDied):
    """It has ended because a port that it always uses was taken."""


@contextlib.contextmanager
def logs_by_plan() -> Iterator[None]:
    """Sends what a controller in this process logs to the log of its own plan."""
    before = structlog.get_config() if structlog.is_configured() else None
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
        if before:
            structlog.configure(**before)
        else:
            # Configured with its own defaults, structlog would print the local variables of a traceback.
            structlog.reset_defaults()


class _Manager(Manager):
    _scales_lease = False  # A fraction of a second is too short a Lease for a busy machine.


class _Sink:
    def __init__(self, log: io.StringIO) -> None:
        self.info = self.warning = self.error = self.critical = lambda line: print(line, file=log)


def controllers_of(subject: Controllers, variables: Variables | None = None) -> list[Controller[Any]]:
    """Without variables, they are good for reading their declarations only."""
    setups = [setup for target in subject.targets for setup in setups_of(target)]
    if unknown := subject.options.keys() - {name for s in setups for name in s.options.__struct_fields__}:
        raise TenureError(f"no target of the scenario has an option {min(unknown)}")

    def built(given: Mapping[str, Any]) -> list[Controller[Any]]:
        options = {
            s: s.options(**{k: v for k, v in given.items() if k in s.options.__struct_fields__})
            for s in setups
        }
        return load_targets(subject.targets, options)

    if variables:
        return built(fill(subject.options, variables))
    try:
        # An option can choose the kinds, and so the CRDs and the permissions.
        return built({name: value for name, value in subject.options.items() if "$" not in repr(value)})
    except ValueError:  # One of them is valid only together with one that has a variable.
        return built({})


class Supervisor:
    def __init__(
        self,
        subject: Subject,
        variables: Variables,
        traffic: Traffic,
        folder: Path,
        plain_kubeconfig: Path,
        provider: Provider,
    ) -> None:
        self.subject = subject
        """What the next start runs."""
        self.variables = variables
        self.last_words = ""
        """The end of its output, if it has ever ended without being killed."""
        self.running = False
        self.sharded = False
        """Whether Tenure controllers run as two shards."""
        self.webhook_port = pod.DEFAULT_WEBHOOK_PORT
        self.admission: Admission = "call"
        self.windows: list[float] = []
        """The settle window of each driver, if the subject is Tenure controllers."""
        self._traffic, self._plain_kubeconfig, self._provider = traffic, plain_kubeconfig, provider
        self._folder, self._with_namespace_file = folder, False
        self._log_file = folder / "controller.log"
        self._log = io.StringIO()
        self._task: asyncio.Task[None] | None = None

    @property
    def log(self) -> str:
        printed = self._log_file.read_text(errors="replace") if self._log_file.exists() else ""
        return printed + self._log.getvalue()

    def tail(self) -> str:
        return "\n".join(self.log.splitlines()[-40:]) or "(empty)"

    async def start(self) -> None:
        """Returns once the controller lists or watches, or has died trying."""
        self._traffic.listening.clear()
        self.running = True
        self._task = asyncio.create_task(self._keep_running())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._traffic.listening.wait(), _STARTS_WITHIN)

    async def kill(self) -> None:
        self.running = False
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
            self.last_words = self.last_words or self.tail()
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
        clashes = 0
        while True:
            launch = pod.launch_of(command, self.variables, self._folder, self._provider.env)
            arguments, self.webhook_port = launch.arguments, launch.webhook_port
            name = Path(arguments[0]).name
            if self._with_namespace_file:
                arguments = pod.with_namespace_file(arguments, self.variables["namespace"])
            child = Child(arguments, log=self._log_file, env=launch.env, name=name)
            try:
                while child.returncode is None:
                    await asyncio.sleep(0.05)
            finally:
                child.kill()
            output = child.tail(40)
            if pod.needs_namespace_file(output) and not self._with_namespace_file:
                self._with_namespace_file = True
                continue
            # Between our choosing a port and its binding it, the kernel may give it to a connection.
            named = map(int, re.findall(r"\b\d{5}\b", pod.port_clash(output)))
            if set(launch.ports).isdisjoint(named) or (clashes := clashes + 1) > 2:
                raise TenureError(f"{name} ended with status {child.returncode}")

    async def _run_controllers(self, subject: Controllers) -> None:
        settings = Settings(time_scale=subject.time_scale, drain_seconds=0)
        if not self.sharded:
            await self._run_manager(subject, settings)
            return
        async with asyncio.TaskGroup() as shards:
            for name in SHARDS:
                own = dataclasses.replace(settings, controller_ring=RING, shard=name)
                shards.create_task(self._run_manager(subject, own))

    async def _run_manager(self, subject: Controllers, settings: Settings) -> None:
        # Every start opens a connection for each kind, and both ends of a TLS handshake would be ours.
        kubeconfig = str(self._plain_kubeconfig)
        controllers = controllers_of(subject, {**self.variables, "kubeconfig": kubeconfig})
        drivers = (d() if isinstance(d, type) else d for each in controllers for d in each.drivers)
        self.windows = [timing_of(driver, settings.time_scale)[2] for driver in drivers]
        if not self._provider.url:
            controllers = [with_driver_faults(controller, self._traffic) for controller in controllers]
        async with (
            await connect(kubeconfig) as client,
            _Manager(controllers, client, settings) as manager,
        ):
            await manager.failed()
