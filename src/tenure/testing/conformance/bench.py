"""What a provider's tests supply to the conformance suite, and the steps that its tests are written in."""

from __future__ import annotations

import ipaddress
import itertools
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from tenure import Resource
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.targets import Target
from tenure.testing.background import Running
from tenure.testing.faults import Faults
from tenure.testing.kube import Kube, Object
from tenure.testing.waiting import eventually

Subnet = Mapping[str, str]

_SERIAL = itertools.count(1)


class Backend(Protocol):
    """One backend as its administrator sees it. Addresses are bare and in canonical form."""

    target: Target
    """The provider's controllers."""
    pool_kind: type[Resource]
    faults: Faults
    """Stands between the controllers and the backend."""
    secret: str
    """The password or token, which must show nowhere."""

    def add_network(self, cidr: str) -> None:
        """Creates a network whose addresses are handed out lowest first, without the network's own."""

    def apply_pool(self, name: str, subnets: Sequence[Subnet]) -> None:
        """Creates or changes a pool. Each subnet has a `cidr`, and perhaps a `gateway`."""

    def apply_login(self, *, valid: bool = True) -> None:
        """Creates or changes the credentials that the pools name."""

    def addresses(self, cidr: str) -> list[str]:
        """The addresses taken in a network, with repeats."""

    def take(self, address: str) -> None:
        """Takes an address for someone else."""

    def free(self, address: str) -> None:
        """Frees an address behind the provider's back."""


class Bench:
    """One provider, one backend and one namespace. Unless told otherwise, the pool is called `pool`."""

    def __init__(self, backend: Backend, kube: Kube, run_controllers: Callable[..., Running]) -> None:
        self.backend = backend
        self.faults = backend.faults
        self.kube = kube
        self._run_controllers = run_controllers
        self._running: Running | None = None
        kube.install_crds(backend.target)

    def start(self, **settings: Any) -> None:
        self._running = self._run_controllers(self.backend.target, **{"drain_seconds": 0, **settings})

    def stop(self) -> None:
        """Stops the controllers in the middle of whatever they are doing."""
        assert self._running
        self._running.stop()

    def network(self, size: int = 6, *, version: int = 4) -> tuple[str, list[str]]:
        """A new network with 2, 6, 14 or 30 addresses: its CIDR, and those addresses in order."""
        serial, bits = next(_SERIAL), size.bit_length()
        cidr = f"10.{serial >> 8}.{serial & 255}.0/{32 - bits}" if version == 4 else f"fd00:{serial:x}::/64"
        self.backend.add_network(cidr)
        return cidr, [str(address) for address in itertools.islice(ipaddress.ip_network(cidr).hosts(), size)]

    def serve(self, size: int = 6, **settings: Any) -> tuple[str, list[str]]:
        """Starts the controllers with a ready pool on a new network, which it returns."""
        cidr, addresses = self.network(size)
        self.backend.apply_login()
        self.backend.apply_pool("pool", [{"cidr": cidr}])
        self.start(**settings)
        self.pool_is("Ready")
        return cidr, addresses

    def claim(self, name: str, pool: str = "pool", cluster: str | None = None, **metadata: Any) -> Object:
        kind = self.backend.pool_kind.__kind__
        reference = {"apiGroup": kind.group, "kind": kind.name, "name": pool}
        return self.kube.create(
            {
                "apiVersion": IPAddressClaim.__kind__.api_version,
                "kind": "IPAddressClaim",
                "metadata": {"name": name, **metadata},
                "spec": {"poolRef": reference, **({"clusterName": cluster} if cluster else {})},
            }
        )

    def served(self, name: str) -> Object:
        """Waits until the claim is ready, and returns the spec of its IPAddress."""
        self.claim_is(name, "AddressAllocated")
        return dict(
            self.object(IPAddress, self.object(IPAddressClaim, name)["status"]["addressRef"]["name"])["spec"]
        )

    def allocate(self, name: str, pool: str = "pool", **metadata: Any) -> str:
        self.claim(name, pool, **metadata)
        return str(self.served(name)["address"])

    def release(self, name: str) -> None:
        self.kube.delete(IPAddressClaim, name)
        self.gone(name)

    def gone(self, name: str) -> None:
        def check() -> bool:
            claim = self.kube.get(IPAddressClaim, name)
            assert claim is None, claim.get("status")
            return self.kube.get(IPAddress, name) is None

        eventually(check)

    def wake(self, name: str) -> None:
        """Brings the claim's next look at the backend forward."""
        self.kube.patch(IPAddressClaim, name, {"metadata": {"labels": {"woken": secrets.token_hex(4)}}})

    def claim_is(self, name: str, reason: str | None, *words: str) -> Object:
        return self.condition(IPAddressClaim, name, reason, *words)

    def pool_is(self, reason: str | None, *words: str, name: str = "pool") -> Object:
        return self.condition(self.backend.pool_kind, name, reason, *words)

    def condition(self, kind: type[Resource], name: str, reason: str | None, *words: str) -> Object:
        """Waits for a Ready condition with this reason (None is any) and these words in its message."""

        def check() -> Object:
            conditions = self.object(kind, name).get("status", {}).get("conditions", ())
            ready: Object | None = next((c for c in conditions if c["type"] == "Ready"), None)
            assert ready, f"{name} has no Ready condition"
            assert reason in (None, ready["reason"]) and all(word in ready["message"] for word in words), (
                ready
            )
            return ready

        return eventually(check)

    def holds(self, cidr: str, *addresses: str) -> None:
        """Asserts that the backend has exactly these addresses in the network."""
        assert sorted(self.backend.addresses(cidr)) == sorted(addresses)

    def object(self, kind: type[Resource], name: str) -> Object:
        found = self.kube.get(kind, name)
        assert found, f"{kind.__name__} {name} does not exist"
        return found

    def remove_by_force(self, kind: type[Resource], name: str) -> None:
        self.kube.delete(kind, name)
        self.kube.patch(kind, name, {"metadata": {"finalizers": None}})
