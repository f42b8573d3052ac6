"""HostedZone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tenure import Handle, Problem, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, by_key, request
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.named import tail
from tenure.controllers.aws.models.annotations import adoption_fields
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given
from tenure.controllers.aws.services.route53.driver import Route53Driver
from tenure.controllers.aws.services.route53.generated import (
    VPC,
    HostedZoneConfig,
    HostedZoneSpec,
    HostedZoneStatus,
)
from tenure.controllers.aws.services.route53.names import absolute, readable


@resource(api_version_of("route53"))
class HostedZone(AckResource):
    """A DNS zone. It is deleted only once it has no records but its own."""

    id_field = "id"
    spec: HostedZoneSpec | None = None
    status: HostedZoneStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and self.spec.vpc and self.spec.vpcs:
            yield Problem("spec", "give either vpc or vpcs, not both")
        if self.spec and not all(vpc.vpc_id and vpc.vpc_region for vpc in _vpcs(self.spec).values()):
            yield Problem("spec", "each VPC needs a vpcID and a vpcRegion")


class HostedZones(Route53Driver[HostedZoneSpec]):
    model = HostedZone
    stateful = True
    tagged_as, named_by = "hostedzone", ("Id",)
    lists = "ListHostedZones", "HostedZones", "Id"
    creates, deletes = ("CreateHostedZone", "HostedZone"), "DeleteHostedZone"
    not_found, in_use = ("NoSuchHostedZone",), ("HostedZoneNotEmpty",)
    terminal_codes = "DelegationSetNotReusable", "InvalidDomainName", "InvalidInput"
    fixed = "name", "delegation_set_id"

    def key(self, spec: HostedZoneSpec) -> dict[str, str]:
        return {"name": absolute(spec.name)}

    def adoptee(self, obj: AckResource) -> str:
        return f"/hostedzone/{tail(super().adoptee(obj))}"

    def optional_adoptee(self, obj: AckResource) -> str | None:
        return self.adoptee(obj) if adoption_fields(obj) else None

    async def candidates(self, aws: Aws, at: Handle[Site]) -> Sequence[Data]:
        """Several zones may have one name. The list starts at that name, and goes on to the others."""
        zones: list[Data] = []
        name, start = at.site.key.get("name"), None
        while name:
            reply = await aws("ListHostedZonesByName", DNSName=name, HostedZoneId=start)
            zones += [each for each in reply["HostedZones"] if absolute(each["Name"]) == name]
            if not reply.get("IsTruncated") or absolute(reply["NextDNSName"]) != name:
                break
            start = reply["NextHostedZoneId"]
        return zones

    async def read(self, aws: Aws, name: str) -> Found | None:
        reply = await self.describe(aws, "GetHostedZone", Id=name)
        return await self.with_tags(aws, reply.pop("HostedZone") | reply) if reply else None

    def spec_fields(self, data: Data) -> Data:
        return {
            "name": readable(data["Name"]),
            "hosted_zone_config": from_reply(data.get("Config", {}), HostedZoneConfig),
            "delegation_set_id": data.get("DelegationSet", {}).get("Id"),
        }

    def same(self, field: str, want: Any, have: Any) -> bool:
        return absolute(want) == absolute(have) if field == "name" else tail(want) == tail(have or "")

    def check_fixed(self, spec: HostedZoneSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        is_private = bool(found.data.get("Config", {}).get("PrivateZone"))
        stated = spec.hosted_zone_config.private_zone if spec.hosted_zone_config else None
        if (True if _vpcs(spec) else stated) not in (None, is_private):
            raise unchangeable("hostedZoneConfig.privateZone", is_private)

    def listed(self, spec: HostedZoneSpec) -> set[str]:
        return set(_vpcs(spec))

    def create_fields(self, spec: HostedZoneSpec) -> Data:
        """The create takes one VPC."""
        return given(spec, but=["vpcs"]) | {"vpc": next(iter(_vpcs(spec).values()), None)}

    def changes(self, spec: HostedZoneSpec, found: Found) -> Iterator[AwsFix]:
        have, edit = self.spec_of(found, ()), Edit()
        edit.values(spec.hosted_zone_config, have.hosted_zone_config, "comment", under="hostedZoneConfig.")
        yield from edit.as_request("UpdateHostedZoneComment", Id=found.id)
        yield from by_key(
            "vpcs",
            _vpcs(spec),
            _vpcs(have),
            put=lambda vpc: request("AssociateVPCWithHostedZone", HostedZoneId=found.id, VPC=vpc),
            drop=lambda vpc: request("DisassociateVPCFromHostedZone", HostedZoneId=found.id, VPC=vpc),
            droppable=found.memo.listed,
        )


def _vpcs(spec: HostedZoneSpec) -> dict[str, VPC]:
    return {vpc.vpc_id or "": vpc for vpc in spec.vpcs or filter(None, [spec.vpc])}
