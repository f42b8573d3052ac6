"""What was counted, and whether that passes."""

import collections
import dataclasses
import statistics

FLAT = 0.02
"""The share by which a leader may grow from the second third of its time to the last."""


@dataclasses.dataclass
class Tally:
    lives: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    """When each ended, and its seconds."""
    objects: int = 0
    censuses: int = 0
    duplicates: set[str] = dataclasses.field(default_factory=set)
    watched: int = 0
    """Resources that were looked for again after a person's action."""
    destroyed: set[str] = dataclasses.field(default_factory=set)
    leaks: list[str] = dataclasses.field(default_factory=list)
    stuck: list[str] = dataclasses.field(default_factory=list)

    def note(self, census, wanted):
        """`census` gives, for each resource, the things that no other may have: a marker, an address."""
        self.censuses += 1
        self.destroyed |= set(wanted) - census.keys()
        holders = collections.defaultdict(list)
        for id, keys in census.items():
            for key in keys:
                holders[key].append(id)
        self.duplicates |= {f"{key}: {sorted(ids)}" for key, ids in holders.items() if len(ids) > 1}

    def faults(self):
        found = {
            "leak": self.leaks,
            "duplicate": self.duplicates,
            "destroyed": self.destroyed,
            "stuck": self.stuck,
        }
        lines = [f"{what}: {each}" for what, some in found.items() for each in sorted(some)]
        return lines if self.lives else [*lines, "no life came to its end"]


@dataclasses.dataclass(frozen=True)
class Memory:
    began: float
    ended: float
    thirds: tuple[float, ...]
    """Median bytes. The first third is for warming up."""

    @classmethod
    def of(cls, sizes):
        if len(sizes) < 3:
            return cls(0, 0, ())
        parts = (sizes[len(sizes) * n // 3 : len(sizes) * (n + 1) // 3] for n in range(3))
        medians = tuple(statistics.median(size for _, size in part) for part in parts)
        return cls(sizes[0][0], sizes[-1][0], medians)

    @property
    def seconds(self):
        return self.ended - self.began

    @property
    def growth(self):
        return self.thirds[2] / self.thirds[1] - 1

    def faults(self, shortest):
        if not self.thirds or self.seconds < shortest:
            return [f"memory cannot be judged: no process led for {shortest:.0f} s"]
        return [f"memory grew by {self.growth:.1%}"] if self.growth > FLAT else []
