"""What the soak needs to know of a controller and its provider."""

import abc
import collections
import re

_MARKER = re.compile(r"tenure-[a-z2-7]{10}-[a-z2-7]{24}")


class Workload(abc.ABC):
    name: str
    target: str
    needs = ()
    """Other targets that must run."""
    lanes: int
    """Lives at once."""
    pause = 0.5
    """Seconds between looks at an object."""
    flags = ()
    environment = ()
    can_clone = False

    def __init__(self, namespace):
        self.namespace = namespace

    def start(self, stack):
        """Starts the provider, and gives it a resource that is someone else's. It may block."""
        return

    def fixtures(self):
        """The manifests that all lives share."""
        return []

    @abc.abstractmethod
    def life(self, name):
        """The manifests of one life."""

    @abc.abstractmethod
    async def census(self):
        """All that the provider has, by ID: the things of each that no other resource may have."""

    def clone(self, ids):
        """Copies one of these resources with its marker, as a console's button does. It may block.

        Returns the copy's ID and a function that removes it.
        """
        raise NotImplementedError

    async def is_ready(self, obj):
        conditions = obj.get("status", {}).get("conditions", ())
        return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

    def faults(self):
        """By name, functions that each put a list of faults in force."""
        return {}


def markers_in(*texts):
    """Without their generations, so that two tries at one resource count as the same."""
    return set(_MARKER.findall(" ".join(texts)))


def http_faults(*fronts):
    """For providers behind `tenure.testing.faults.Faults`."""
    for front in fronts:
        front.requests = collections.deque(maxlen=0)
    return {
        "503": lambda: [front.answer(503, "the soak says no") for front in fronts],
        "writes land late": lambda: [front.hang(writes_only=True) for front in fronts],
        "replies lost": lambda: [front.lose_reply(times=None) for front in fronts],
    }
