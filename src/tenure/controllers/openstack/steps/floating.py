"""The step for the floating IP, which is either allocated by us or borrowed."""

from __future__ import annotations

import itertools
import socket

from tenure import Adopt, Failure, Handle, note_of
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.site import Site
from tenure.controllers.openstack.drivers.floating_ips import FloatingIPs
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.marks import marker_of
from tenure.controllers.openstack.models.addresses import is_address
from tenure.controllers.openstack.models.spec import ClusterSpec
from tenure.controllers.openstack.steps.build import Build

FLOATING_IP = "floating-ip"
BASTION_IP = "bastion-floating-ip"
SPARE_IP = "spare-ip-{}"
BORROWED = "tenure.dev/borrowed-floating-ip"
"""A note: the ID of a floating IP that the cluster uses, and that has another object's marker."""


def named_address(spec: ClusterSpec) -> str:
    """The floating IP that the spec asks for, if it names one."""
    return spec.api.floating_ip or (spec.endpoint.host if is_address(spec.endpoint.host) else "")


async def floating_ip(build: Build, port: str | None) -> str:
    """The address of the floating IP, attached to the port if there is one. Empty if none is needed."""
    spec = build.spec
    held = build.ctx.origin(FLOATING_IP) is not None
    found = None if held else await _existing_floating_ip(build, port)
    if not (held or found or port) and spec.endpoint.host:
        return ""
    may_be_ours = found and marker_of(found) and note_of(build.cluster, BORROWED) != found["id"]
    if found is None or may_be_ours or (build.adopting and _is_described(build.site, found)):
        found = await _own_floating_ip(build, found)
    address = str(found["floating_ip_address"])
    if spec.api.floating_ip not in ("", address):
        raise Failure(
            "Immutable", f"spec.apiServer.floatingIP is {spec.api.floating_ip}, but {address} is in use"
        )
    if port:
        await build.attach(found, port)
    return address


async def _own_floating_ip(build: Build, existing: Record | None) -> Record:
    """The slot's floating IP. `existing` is used as it is if it turns out to be someone else's."""
    spec, external = build.spec, build.status.external_network
    fields = {"floating_network_id": external.id} if external else {}
    if address := named_address(spec):
        fields["floating_ip_address"] = address
    try:
        return await build.ensure(
            FLOATING_IP,
            FloatingIPs,
            Want(tags=spec.tags, fields=fields),
            create=existing is None,
            adopt=Adopt(existing["id"])
            if existing and build.adopting and _is_described(build.site, existing)
            else None,
        )
    except Failure as error:
        if existing and error.reason == "NotFound":
            # Remembered, because a reconcile that catches an error may not delete unwanted resources.
            build.ctx.amend(notes={BORROWED: existing["id"]})
            return existing
        raise


async def _existing_floating_ip(build: Build, port: str | None) -> Record | None:
    async def first(**filters: str) -> Record | None:
        async def read(cloud: Cloud) -> list[Record]:
            # An administrator may name an address of another project, which is then only borrowed.
            search = cloud.own if "description" in filters else cloud.list
            return await search("floatingips", **filters)

        return min(
            await build.consult("look up the floating IP", read), key=lambda ip: ip["id"], default=None
        )

    if port and (attached := await first(port_id=port)):
        return attached
    if address := named_address(build.spec) or (port and await host_address(build)):
        return await first(floating_ip_address=address)
    return await first(description=build.site.description) if build.adopting else None


async def host_address(build: Build) -> str:
    """The IPv4 address of the endpoint's host. Empty if it has none, as its record may be made later."""
    host = build.spec.endpoint.host
    if not host or is_address(host):
        return host

    async def resolve(at: Handle[Site]) -> str:
        try:
            return await at.blocking(socket.gethostbyname, host)
        except socket.gaierror as error:
            if error.errno == socket.EAI_AGAIN:
                raise
            return ""

    return await build.ctx.consult(f"resolve {host}", FloatingIPs, build.site, resolve)


def keep_spare_ips(build: Build) -> None:
    """Keeps extra floating IPs from a takeover until teardown, since one may be the bastion's."""
    for slot in map(SPARE_IP.format, itertools.count(1)):
        if build.ctx.recorded(slot, FloatingIPs) is None:
            return
        build.ctx.keep(slot)


def _is_described(site: Site, record: Record) -> bool:
    description = record["description"] or ""
    return description == site.description or description.startswith(f"{site.description} ")
