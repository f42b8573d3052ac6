"""The censuses of one workload's provider, and what each of them must show."""

import asyncio
import re


class Provider:
    def __init__(self, workload, tally):
        self._workload, self._tally = workload, tally
        self._wanted = {}
        """By holder: the IDs that must stay."""
        self._clones = {}
        """By ID: what removes each."""
        self._one_census = asyncio.Lock()

    async def census(self):
        """Without the clones, whose markers are meant to be duplicates."""
        async with self._one_census:
            holders, found = list(self._wanted), await self._workload.census()
            census = {id: keys for id, keys in found.items() if id not in self._clones}
            self._tally.note(census, set().union(*(self._wanted.get(each, ()) for each in holders)))
            self._tally.destroyed |= {f"the clone {id}" for id in self._clones.keys() - found.keys()}
            return census

    async def want_all(self, holder):
        """All that exists now and has no holder must stay until `release`."""
        census = await self.census()
        self._wanted[holder] = census.keys() - set().union(*self._wanted.values())
        return self._wanted[holder]

    async def want_those_of(self, life, markers):
        """The life's resources have one of its markers, or its name in their ID."""
        census, named = await self.census(), re.compile(rf"\b{life.name}\b")
        self._wanted[life] = {id for id, keys in census.items() if markers & set(keys) or named.search(id)}
        self._tally.watched += len(self._wanted[life])

    async def release(self, holder):
        """After a last look."""
        await self.census()
        del self._wanted[holder]

    async def clone(self, life):
        async with self._one_census:
            id, remove = await asyncio.to_thread(self._workload.clone, sorted(self._wanted[life]))
            self._clones[id] = remove
            return id

    async def remove_clone(self, id):
        """After a last look."""
        await self.census()
        async with self._one_census:
            remove = self._clones.pop(id)
            if f"the clone {id}" not in self._tally.destroyed:
                await asyncio.to_thread(remove)
