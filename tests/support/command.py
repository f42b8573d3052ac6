"""The `tenure` command as a user runs it."""

import subprocess
import sys

from tenure.local import Child

TENURE = (sys.executable, "-m", "tenure")


def tenure(*arguments, **options):
    """Runs a command to its end. Whatever happens, it must not show a traceback."""
    result = subprocess.run([*TENURE, *arguments], capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


class ControllerProcess:
    """`tenure run ...` as a child process that can be killed and started again. Its runs share one log."""

    def __init__(self, arguments, *, log, env=None):
        self._command = [*TENURE, "run", *arguments]
        self._env = env
        self.log = log
        self.child = None

    def start(self, *, wait=True):
        """With `wait`, returns once the controllers have started."""
        self.child = Child(self._command, log=self.log, env=self._env, name="tenure run")
        if wait:
            self.child.wait_until(lambda: '"message":"started"' in self.child.output())

    def kill(self):
        """SIGKILL. Fails if the process had died by itself."""
        self.child.check()
        self.child.kill()

    def stop(self):
        """SIGTERM. Returns the exit status."""
        return self.child.stop(grace=60)

    def restart(self, *, wait=True):
        self.kill()
        self.start(wait=wait)
