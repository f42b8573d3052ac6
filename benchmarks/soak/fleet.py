"""Two `tenure run --leader-elect` processes for a target, replaced when they end, as by a Deployment."""

import asyncio
import contextlib
import dataclasses
import itertools
import os
import signal
import sys
import time

import psutil

from tenure.local import Child

_REPLICAS = 2
_NOT_INHERITED = ("AWS_", "OS_", "KUBE", "TENURE_", "BOTO_")
_NO_ACCOUNTS = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "BOTO_CONFIG": os.devnull,
    "OS_CLIENT_CONFIG_FILE": os.devnull,
    "OS_CLIENT_SECURE_FILE": os.devnull,
}


@dataclasses.dataclass
class Replica:
    child: Child
    sizes: list[tuple[float, int]] = dataclasses.field(default_factory=list)
    """Times and resident bytes, since it began to lead."""

    @property
    def leads(self):
        return self.child.returncode is None and bool(self.sizes)

    def sample(self):
        if self.sizes or '"message":"leading"' in self.child.output():
            with contextlib.suppress(psutil.NoSuchProcess):
                self.sizes.append((time.monotonic(), psutil.Process(self.child.pid).memory_info().rss))


class Fleet:
    def __init__(self, target, flags, environment, kubeconfig, logs):
        self.target, self.replicas = target, []
        self._sampling = True
        self._command = [sys.executable, "-m", "tenure", "run", target, *flags, "--leader-elect"]
        self._command += [f"--kubeconfig={kubeconfig}", "--log-format=json"]
        self._command += ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self._environment = inherited | _NO_ACCOUNTS | environment
        self._logs = (logs / f"{target}-{number}.log" for number in itertools.count(1))

    async def run(self):
        try:
            await asyncio.gather(*(self._keep_one() for _ in range(_REPLICAS)))
        finally:
            for replica in self.replicas:
                replica.child.kill()

    async def _keep_one(self):
        while True:
            replica = Replica(Child(self._command, log=next(self._logs), env=self._environment))
            self.replicas.append(replica)
            while replica.child.returncode is None:
                if self._sampling:
                    replica.sample()
                await asyncio.sleep(1)
            await asyncio.sleep(5)

    def stop_sampling(self):
        """An idle process would look flat."""
        self._sampling = False

    def kill_leader(self):
        """Returns how many there were."""
        leaders = [replica for replica in self.replicas if replica.leads]
        for replica in leaders:
            replica.child.send_signal(signal.SIGKILL)
        return len(leaders)

    def leases_lost(self):
        return sum("lost Lease" in replica.child.tail(3) for replica in self.replicas)

    def tracebacks(self):
        return [replica.child.log for replica in self.replicas if "Traceback" in replica.child.output()]
