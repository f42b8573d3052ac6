"""The faults. Processes, watches and each provider are struck independently, so faults overlap."""

import asyncio
import collections
import contextlib
import re
import time

from tests.support.proxy import WRITES

_ALL_BUT_LEASES = "^(?!.*/leases)"


class Storm:
    def __init__(self, plane, proxy, fleets, workloads, random):
        self.times, self.struck = collections.Counter(), collections.Counter()
        """By fault: how often it was made, and how many processes, watches or requests it met."""
        self._plane, self._proxy, self._fleets, self._random = plane, proxy, fleets, random
        self._providers = {each.name: faults for each in workloads if (faults := each.faults())}

    async def run(self, *, killing_until, until):
        """Every fault has been lifted when it returns."""
        self._until = until
        providers = (self._fail(name, faults) for name, faults in self._providers.items())
        await asyncio.gather(self._kill(killing_until), self._disturb_api(), *providers)

    async def _kill(self, until):
        for fleet in self._rounds([*self._fleets, *self._fleets, None, None]):
            await self._rest(8, 20)
            if time.monotonic() > until:
                return
            if fleet:
                self._count("Leader killed", fleet.kill_leader())
            else:
                watches = len(self._proxy.open_watches())
                await asyncio.to_thread(self._restart_api_server)
                self._count("API server killed, etcd compacted, server started", watches)

    def _restart_api_server(self):
        self._plane.stop_apiserver()
        self._plane.compact()
        self._plane.restart_apiserver()

    async def _disturb_api(self):
        for fault in self._rounds([self._compact, self._hold, self._silence, self._drop_replies]):
            if not await self._rest(5, 15):
                return
            await fault()

    async def _compact(self):
        await asyncio.to_thread(self._plane.compact)
        # The server's watch cache would hide the compaction from an open watch.
        self._count("etcd compacted, watches ended with 410", len(self._proxy.open_watches()))
        self._proxy.fail_watches("", 410)

    async def _hold(self):
        paths = self._some_watches(0.5)
        rule = self._proxy.hold_events(paths)
        watches = len(self._proxy.open_watches(paths))
        await self._rest(3, 15)
        rule.release()
        self._count("Watches held back", watches)

    async def _silence(self):
        paths = self._some_watches(0.05)
        self._count("Watches silenced for good", len(self._proxy.open_watches(paths)))
        self._proxy.silence_watches(paths)

    async def _drop_replies(self):
        rule = self._proxy.drop_reply(WRITES, _ALL_BUT_LEASES, times=None)
        await self._rest(1, 3)
        rule.release()
        self._count("Replies to API writes lost", len(rule.hits))

    def _some_watches(self, share):
        paths = sorted({watch.path for watch in self._proxy.open_watches()})
        chosen = self._random.sample(paths, min(len(paths), max(1, round(share * len(paths)))))
        return f"^({'|'.join(map(re.escape, chosen))})$"

    async def _fail(self, provider, faults):
        for name in self._rounds(list(faults)):
            if not await self._rest(20, 60):
                return
            with contextlib.ExitStack() as lifting:
                for fault in (made := faults[name]()):
                    lifting.callback(fault.lift)
                # Beyond a call's timeout of 30 s at times, but within every driver's window.
                await self._rest(3, 35)
            self._count(f"{provider}: {name}", sum(fault.struck for fault in made))

    def _rounds(self, choices):
        while True:
            yield from self._random.sample(choices, len(choices))

    async def _rest(self, least, most):
        """Returns whether the storm is still on."""
        await asyncio.sleep(min(self._random.uniform(least, most), self._until - time.monotonic()))
        return time.monotonic() < self._until - 0.01

    def _count(self, fault, struck):
        self.times[fault] += 1
        self.struck[fault] += struck
