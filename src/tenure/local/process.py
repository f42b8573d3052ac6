"""Child processes and folders that cannot outlive this process, even if it is killed.

Each has a watchdog: a shell that blocks on a pipe whose other end only this process holds. However this
process ends, the kernel closes the pipe, and the watchdog cleans up.
"""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from tenure.kube.errors import TenureError

_TAIL_BYTES = 64 * 1024


def _watchdog(cleanup: str, *arguments: str) -> subprocess.Popen[bytes]:
    # Its own process group keeps it clear of Ctrl-C, and of a kill aimed at our whole group.
    return subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; {cleanup}", "tenure-watchdog", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        process_group=0,
    )


class Child:
    """A running program, with its output appended to `log`.

    Stopping it also ends what it started, unless that has left its process group. `env` replaces the
    environment.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        log: Path,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        name: str = "",
        user: str | None = None,
    ) -> None:
        self.name = name or Path(command[0]).name
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            # The watchdog comes first and the child joins its group, so no moment is unguarded.
            self._watchdog = _watchdog("kill -s KILL 0")
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=cwd,
                    env=env,
                    process_group=self._watchdog.pid,
                    user=user,
                    group=pwd.getpwnam(user).pw_gid if user else None,
                    extra_groups=[] if user else None,
                )
            except BaseException as error:
                self._watchdog.communicate()
                if isinstance(error, OSError):
                    raise TenureError(f"cannot run {command[0]}: {error.strerror}") from error
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        """The process ID."""
        return self._process.pid

    @property
    def returncode(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._process.poll()

    def output(self) -> str:
        """All that it has written so far."""
        return self._read(self._log_start)

    def tail(self, lines: int = 15) -> str:
        """The last lines that it has written to its log."""
        start = max(self._log_start, self.log.stat().st_size - _TAIL_BYTES)
        return "\n".join(self._read(start).splitlines()[-lines:])

    def _read(self, start: int) -> str:
        with self.log.open("rb") as file:
            file.seek(start)
            return file.read().decode(errors="replace")

    def check(self) -> None:
        """Raises TenureError, with the end of the log, if it has exited."""
        if (code := self.returncode) is not None:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            raise TenureError(f"{self.name} {how}. Its log ends:\n{self.tail()}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """Polls `ready`, for which an OSError means not yet. Raises TenureError if the child exits."""
        deadline = time.monotonic() + timeout
        while True:
            self.check()
            cause = ""
            try:
                if ready():
                    return
            except OSError as error:
                cause = f" ({error})"
            if time.monotonic() > deadline:
                raise TenureError(
                    f"{self.name} was not ready after {timeout:g} s{cause}. Its log ends:\n{self.tail()}"
                )
            time.sleep(0.05)

    def send_signal(self, number: int) -> None:
        """Sends the process a signal."""
        self._process.send_signal(number)

    def wait(self, timeout: float | None = None) -> int:
        """The exit status. Raises subprocess.TimeoutExpired."""
        return self._process.wait(timeout)

    def stop(self, grace: float = 10) -> int:
        """Sends SIGTERM, and SIGKILL after `grace` seconds. Returns the exit status."""
        try:
            self._process.send_signal(signal.SIGTERM)
            self._process.send_signal(signal.SIGCONT)
            self._process.wait(grace)
        except subprocess.TimeoutExpired:
            pass
        finally:
            code = self.kill()
        return code

    def kill(self) -> int:
        """Ends it at once, as a crash would. Returns the exit status."""
        self._process.kill()
        if self._watchdog.returncode is None:
            # Until the watchdog is reaped its number cannot be reused, so the group is still ours.
            try:
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
                self._watchdog.kill()
            self._watchdog.communicate()
        return self._process.wait()


class ScratchDir:
    """A temporary folder that only this user can enter."""

    def __init__(self, prefix: str = "tenure-") -> None:
        self.path = Path(tempfile.mkdtemp(prefix=prefix))
        # Children die at the same moment, and one may still add a file; hence the second try.
        self._watchdog = _watchdog('rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }', str(self.path))

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        """Removes the folder now."""
        if self._watchdog.returncode is None:
            shutil.rmtree(self.path, ignore_errors=True)
            self._watchdog.communicate()
