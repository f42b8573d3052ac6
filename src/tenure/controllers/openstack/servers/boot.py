"""One reconcile of a living OpenStackServer.

An object gets one server in its life. Once it has had one, nothing is looked up or created: a second server
would boot with spent bootstrap data, and an empty disk or a new address is no repair.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from tenure import (
    Context,
    Difference,
    Failure,
    Missing,
    TenureError,
    Wait,
    from_json,
    note_of,
    replace,
    to_json,
)
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.parts import Parts
from tenure.controllers.openstack.drivers.ports import Ports, Trunks
from tenure.controllers.openstack.drivers.servers import Servers, ServerWant, fault_of, user_data
from tenure.controllers.openstack.drivers.volumes import Volumes
from tenure.controllers.openstack.models.machine import (
    OpenStackServer,
    PortStatus,
    Resolved,
    Resources,
    ServerStatus,
)
from tenure.controllers.openstack.servers import addresses, pairs, requests
from tenure.controllers.openstack.servers.conditions import NOT_FOUND, NOT_READY
from tenure.controllers.openstack.servers.requests import PORT, SERVER, TRUNK
from tenure.controllers.openstack.servers.resolving import resolve
from tenure.controllers.openstack.servers.takeover import cloud_of, known_id

RESOLVED = "tenure.dev/resolved"
"""A note: a copy of `status.resolved`. It is stored before the first create."""

_WHILE_BUILDING, _WHILE_DOWN = 3.0, 60.0


async def describe(server: OpenStackServer, ctx: Context) -> ServerStatus:
    booted = bool(ctx.origin(SERVER) or await known_id(server, ctx))
    return await _Boot(server, ctx, booted=booted).run()


class _Boot:
    def __init__(self, server: OpenStackServer, ctx: Context, *, booted: bool) -> None:
        self._server, self._spec, self._status, self._ctx = server, server.spec, server.status, ctx
        self._cloud = cloud_of(server, ctx)
        self._booted = booted
        self._faults: list[TenureError] = []

    async def run(self) -> ServerStatus:
        ctx, pool, address = self._ctx, self._spec.floating_ip_pool_ref, ""
        with ctx.step("Login"):
            await self._cloud.log_in()
        with ctx.step("Resolve"):
            resolved = await self._resolve()
        if pool:
            with self._part("Address"):
                address = await addresses.claim_address(self._server, pool, ctx)
        ports = await self._ports(resolved)
        # A create that had no answer may have used the data and taken the volumes.
        unsent = not self._booted and ctx.recorded(SERVER, Servers) is None
        if unsent and self._spec.user_data_ref and self._spec.user_data_ref.name:
            with ctx.step("Create"):
                await user_data(ctx, self._spec.user_data_ref.name)
        volumes = await self._volumes(resolved)
        if unsent:
            with ctx.step("Create"):
                _wait_until_available(list(volumes.values()))
        want = ServerWant() if self._booted else requests.server_want(self._spec, resolved, ports, volumes)
        with ctx.step("Read" if self._booted else "Create"):
            record = await self._instance(want)
        with ctx.step("Instance"):
            _wait_until_active(record)
        if self._faults:
            raise self._faults[0]
        if address:
            with ctx.step("Address"):
                await addresses.attach_address(self._cloud, address, ports)
            self._note(addresses=addresses.with_external(self._status.addresses, address))
        await self._change_pairs(resolved, ports)
        return self._status

    def _note(self, **fields: Any) -> None:
        self._status = replace(self._status, **fields)
        self._ctx.publish(self._status)

    @contextlib.contextmanager
    def _part(self, step: str) -> Iterator[None]:
        """Once there is a server, trouble with one of its parts must not hide its state."""
        try:
            with self._ctx.step(step):
                yield
        except (Failure, Wait) as error:
            if not self._booted:
                raise
            self._faults.append(error)

    async def _resolve(self) -> Resolved:
        """Empty for a server that was taken over without it."""
        resolved = self._status.resolved
        # Without a port of its own, the note has come with a copied manifest.
        if self._ctx.recorded(PORT.format(0), Ports):
            with contextlib.suppress(ValueError):
                resolved = from_json(json.loads(note_of(self._server, RESOLVED) or ""), Resolved)
        names = [port.name_on(self._server.name, i) for i, port in enumerate(self._spec.ports)]
        if not (
            resolved
            and resolved.image_id
            and resolved.flavor_id
            and names == [p.name for p in resolved.ports]
        ):
            if self._booted:
                return Resolved()
            resolved = await resolve(self._server, self._cloud)
        self._pin(resolved)
        return resolved

    def _pin(self, resolved: Resolved) -> None:
        self._ctx.amend(notes={RESOLVED: json.dumps(to_json(resolved), separators=(",", ":"))})
        self._note(resolved=resolved)

    async def _ensure(self, slot: str, driver: type[Parts], name: str, want: Want) -> Record:
        site = replace(self._cloud.site, name=name)
        return await self._ctx.external(slot, driver, site, want, create=not self._booted)

    async def _ports(self, resolved: Resolved) -> list[Record]:
        ports = []
        for i, port in enumerate(self._spec.ports):
            name = port.name_on(self._server.name, i)
            want = requests.port_want(resolved.ports[i]) if resolved.ports else Want()
            with self._part("Ports"):
                ports.append(record := await self._ensure(PORT.format(i), Ports, name, want))
                if requests.has_trunk(self._spec, i):
                    fields = {"port_id": record["id"], "description": want.fields.get("description")}
                    await self._ensure(TRUNK.format(i), Trunks, name, Want(tags=want.tags, fields=fields))
        if len(ports) == len(self._spec.ports):
            self._note(resources=Resources(ports=tuple(PortStatus(id=port["id"]) for port in ports)))
        return ports

    async def _volumes(self, resolved: Resolved) -> dict[str, Record]:
        volumes = {}
        for disk in requests.disks_of(self._server):
            with self._part("Create"):
                want = requests.volume_want(disk, self._spec, resolved)
                volumes[disk.slot] = await self._ensure(disk.slot, Volumes, disk.name, want)
        return volumes

    async def _instance(self, want: ServerWant) -> Record:
        def show(id: str, record: Record | None) -> None:
            self._note(instance_id=id)
            if record is not None:
                state = record["status"]
                found = addresses.addresses_of(record)
                self._note(instance_state=state, ready=state == "ACTIVE", addresses=found)

        site = replace(self._cloud.site, name=self._server.name)
        if recorded := self._ctx.recorded(SERVER, Servers):
            site = replace(site, by_id=recorded.by_id)
        try:
            return await self._ctx.external(
                SERVER, Servers, site, want, create=not self._booted, on_seen=show
            )
        except Missing as missing:
            if missing.lost:
                raise
        self._note(ready=False, instance_state="")
        id = self._status.instance_id or await known_id(self._server, self._ctx)
        message = f"server {id} no longer exists, and is not created again; delete this object or its Machine"
        raise Wait(NOT_FOUND, message, seconds=_WHILE_DOWN)

    async def _change_pairs(self, resolved: Resolved, ports: list[Record]) -> None:
        if (stated := pairs.stated_on(self._server)) is None:
            return
        applied = list(resolved.ports)
        for i, (port, new) in enumerate(zip(ports, stated, strict=False)):
            old = (applied[i] if applied else self._spec.ports[i]).allowed_address_pairs
            if (
                port.get("port_security_enabled") is not False
                and (after := pairs.changed(port, old, new)) is not None
            ):
                await self._set_pairs(port, after)
            if applied:
                applied[i] = replace(applied[i], allowed_address_pairs=new)
        if applied:
            self._pin(replace(resolved, ports=tuple(applied)))

    async def _set_pairs(self, port: Record, after: list[Record]) -> None:
        async def send(cloud: Cloud) -> None:
            await cloud.update_unchanged("ports", port, allowed_address_pairs=after)

        shown = [Difference("allowedAddressPairs", port.get("allowed_address_pairs"), after)]
        await self._cloud.adjust(f"set the address pairs of {port['name']}", send, shown)


def _wait_until_available(volumes: list[Record]) -> None:
    for volume in volumes:
        about = f"volume {volume['name']} ({volume['id']}) is {volume['status']}"
        if volume["status"].startswith("error"):
            raise Failure("VolumeError", f"{about}; delete this object or its Machine")
        if volume["status"] != "available":
            raise Wait(NOT_READY, about, seconds=_WHILE_BUILDING)


def _wait_until_active(server: Record) -> None:
    about = f"server {server['id']} is in state {server['status']}"
    if server["status"] == "ERROR":
        raise Wait("InstanceStateError", about + fault_of(server), seconds=_WHILE_DOWN)
    if server["status"] != "ACTIVE":
        raise Wait(NOT_READY, about, seconds=_WHILE_BUILDING if server["status"] == "BUILD" else _WHILE_DOWN)
