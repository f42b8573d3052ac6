"""The process in which `tenure dev` runs one version of the code, for as long as it keeps running.

Python cannot unload a module, so a reload is a new process. This one ends once another has shown that the
changed files can be loaded. Until then it goes on, so a syntax error costs nothing.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import os
import pickle
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tenure.cli.output import printable
from tenure.cli.running.debugging import PatientLoop
from tenure.cli.running.program import Program, Request
from tenure.cli.running.session import Applied, Cluster, Session
from tenure.cli.running.shutdown import run_until_signal
from tenure.cli.running.sources import Sources
from tenure.kube.errors import TenureError
from tenure.runtime.logs import configure_logs

# With -P, no file in the working folder stands in for a library.
COMMAND = (sys.executable, "-P", "-c", "from tenure.cli.running.worker import main; main()")


@dataclasses.dataclass(kw_only=True)
class Job:
    """What a worker is sent, and sends back for its successor."""

    request: Request
    cluster: Cluster
    sources: Sources
    applied: Applied = dataclasses.field(default_factory=dict)
    has_started: bool = False
    """Whether any version has. Until then an error ends the command."""


@dataclasses.dataclass(frozen=True)
class CrdsInstalled:
    """Asks the sandbox to restart the garbage collector."""


@dataclasses.dataclass(frozen=True)
class Failed:
    message: str


def main() -> None:
    """The argument is the descriptor of a pipe to the sandbox. Without one, it only checks a request."""
    if len(sys.argv) == 1:
        try:
            Program(pickle.load(sys.stdin.buffer))
        except Exception as error:
            sys.exit(_explained(error))
        return
    sandbox = Connection(int(sys.argv[1]))
    job: Job = sandbox.recv()
    threading.Thread(target=_end_with, args=[sandbox], daemon=True).start()
    configure_logs(*job.request.logs)
    if message := run_until_signal(_work(job, sandbox), PatientLoop):
        sandbox.send(message)


def _end_with(sandbox: Connection[Any, Any]) -> None:
    """The sandbox sends nothing more, so this returns only if it has died."""
    with contextlib.suppress(EOFError, OSError):
        sandbox.recv()
    os._exit(1)


async def _work(job: Job, sandbox: Connection[Any, Any]) -> Job | Failed:
    try:
        try:
            program = Program(job.request)
        finally:
            job.sources.add_loaded_modules()
        session = Session(
            job.request, program, job.cluster, job.applied, lambda: sandbox.send(CrdsInstalled())
        )
        async with session.running():
            if job.has_started:
                session.note("Reloaded")
            else:
                session.introduce(watched=job.sources.count)
            job.has_started = True
            await session.watch(until=_next_version(job, session))
    except Exception as error:
        if not job.has_started:
            return Failed(_explained(error))
        lines = [
            *f"error: {_explained(error)}".splitlines(),
            "No controller is running. Save a file to try again.",
        ]
        print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)
        await job.sources.changed()
    return job


async def _next_version(job: Job, session: Session) -> None:
    while True:
        job.sources.add_loaded_modules()
        changed = await job.sources.changed()
        session.note(f"Changed: {', '.join(_shown(file) for file in changed[:5])}")
        if not (problem := await _why_unloadable(job.request)):
            return
        session.note(f"error: {problem}\nThe last version that worked is still running.")


async def _why_unloadable(request: Request) -> str:
    pipe, env = asyncio.subprocess.PIPE, os.environ | {"PYTHONBREAKPOINT": "0"}
    check = await asyncio.create_subprocess_exec(*COMMAND, stdin=pipe, stdout=pipe, stderr=pipe, env=env)
    try:
        _, said = await check.communicate(pickle.dumps(request))
    finally:
        if check.returncode is None:
            check.kill()
            await check.wait()
    if check.returncode:
        return said.decode(errors="replace").strip() or f"loading ended with status {check.returncode}"
    return ""


def _explained(error: Exception) -> str:
    return (
        str(error) if isinstance(error, TenureError) else "".join(traceback.format_exception(error)).strip()
    )


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
