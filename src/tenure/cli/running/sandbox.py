"""What `tenure dev` does: start a cluster and the stand-ins, have sessions use them, and tear them down."""

from __future__ import annotations

import contextlib
import dataclasses
import multiprocessing
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator, Sequence

from tenure.cli.running import worker
from tenure.cli.running.debugging import PatientLoop
from tenure.cli.running.program import Program, Request, values_of
from tenure.cli.running.session import Cluster, Session
from tenure.cli.running.shutdown import interrupt_on_stop_signals, run_until_signal
from tenure.cli.running.sources import Sources
from tenure.kube.errors import TenureError
from tenure.local import ControlPlane
from tenure.local.binaries import find_binaries
from tenure.local.services import free_port, local_service

_POLL, _GRACE = 0.2, 5.0


class Sandbox:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._plane = ControlPlane(controller_manager=False)

    def run(self) -> bool:
        """Returns True if everything settled, or if the user stopped a run that was to keep running."""
        program = Program(self._request)  # Before a cluster is started for nothing.
        interrupt_on_stop_signals()
        try:
            find_binaries()
            with contextlib.ExitStack() as stack:
                self._start_providers(program, stack)
                print("Starting etcd and kube-apiserver", file=sys.stderr)
                stack.enter_context(self._plane)
                cluster = Cluster(self._plane.kubeconfig, self._plane.kubectl)
                try:
                    if self._request.keep_running:
                        self._keep_running(cluster)
                        return True
                    return bool(run_until_signal(self._once(cluster), PatientLoop))
                except TenureError:
                    self._plane.check()  # A server that has died is the better explanation.
                    raise
        except KeyboardInterrupt:
            return self._request.keep_running

    def _start_providers(self, program: Program, stack: contextlib.ExitStack) -> None:
        def serve(name: str, command: Callable[[int], Sequence[str]]) -> str:
            # An author's stand-in may not set SO_REUSEADDR, which a reserved port needs.
            url = stack.enter_context(local_service(name, command, free_port()))
            print(f"Started {name} at {url}", file=sys.stderr)
            return url

        options = {
            setup: setup.local(chosen, serve) if setup.local else chosen
            for setup, chosen in program.options.items()
        }
        self._request = dataclasses.replace(self._request, values=values_of(self._request.targets, options))

    async def _once(self, cluster: Cluster) -> bool:
        request = self._request
        session = Session(request, Program(request), cluster, {}, self._plane.restart_controller_manager)
        async with session.running():
            session.introduce()
            return await session.watch()

    def _keep_running(self, cluster: Cluster) -> None:
        job: worker.Job | None = worker.Job(
            request=self._request, cluster=cluster, sources=Sources(self._request.files)
        )
        with _restoring_terminal():
            while job:
                job = self._run_worker(job)

    def _run_worker(self, job: worker.Job) -> worker.Job | None:
        """Returns the job for the next worker, or None if a signal has stopped this one."""
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            process = subprocess.Popen([*worker.COMMAND, str(theirs.fileno())], pass_fds=[theirs.fileno()])
        try:
            ours.send(job)
            while True:
                self._plane.check()
                match ours.recv() if ours.poll(_POLL) else None:
                    case worker.CrdsInstalled():
                        self._plane.restart_controller_manager()
                    case worker.Failed(message):
                        raise TenureError(message)
                    case worker.Job() as successor:
                        return successor
        except (EOFError, ConnectionError):
            if status := process.wait():
                raise TenureError(f"the controllers' process has ended with status {status}") from None
            return None
        finally:
            with ours:
                _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE)
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def _restoring_terminal() -> Iterator[None]:
    """A worker that is stopped at a debugger's prompt leaves the terminal without echo, or without cursor."""
    modes = termios.tcgetattr(sys.stdin) if sys.stdin and sys.stdin.isatty() else None
    try:
        yield
    finally:
        with contextlib.suppress(termios.error, OSError):  # The terminal may have closed.
            if modes and modes != termios.tcgetattr(sys.stdin):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
            if sys.stdout.isatty():
                print("\x1b[?25h", end="", flush=True)
