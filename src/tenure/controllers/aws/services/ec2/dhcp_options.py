"""DHCPOptions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tenure import Column, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, change, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver, filters
from tenure.controllers.aws.services.ec2.generated import (
    DhcpConfiguration,
    DHCPOptionsSpec,
    DHCPOptionsStatus,
)


@resource(API_VERSION, plural="dhcpoptions", columns=[Column("ID", ".status.dhcpOptionsID")])
class DHCPOptions(AckResource):
    """The name servers and other settings that instances in some VPCs get by DHCP."""

    id_field = "dhcp_options_id"
    spec: DHCPOptionsSpec | None = None
    status: DHCPOptionsStatus | None = None


class DhcpOptionSets(Ec2Driver[DHCPOptionsSpec]):
    model = DHCPOptions
    stateful = False
    describe = "DescribeDhcpOptions", "DhcpOptions"
    creates, deletes = ("CreateDhcpOptions", "DhcpOptions"), "DeleteDhcpOptions"
    id_key, id_prefix, tagged_as = "DhcpOptionsId", "dopt", "dhcp-options"
    not_found = "InvalidDhcpOptionID.NotFound", "InvalidDhcpOptionsID.NotFound"
    terminal_codes = ("InvalidParameterValue",)
    fixed = ("dhcp_configurations",)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        vpcs = await aws.all("DescribeVpcs", "Vpcs", Filters=filters({"dhcp-options-id": found.id}))
        return {"Vpc": sorted(vpc["VpcId"] for vpc in vpcs if vpc.get("DhcpOptionsId") == found.id)}

    def spec_fields(self, data: Data) -> Data:
        shown = data.get("DhcpConfigurations", ())
        return {
            "dhcp_configurations": [
                {"key": c["Key"], "values": [v["Value"] for v in c["Values"]]} for c in shown
            ]
        }

    def same(self, field: str, want: Any, have: Any) -> bool:
        return _by_key(want) == _by_key(have)

    def listed(self, spec: DHCPOptionsSpec) -> set[str]:
        return set(spec.vpc)

    def create_fields(self, spec: DHCPOptionsSpec) -> Data:
        return {"DhcpConfigurations": spec.dhcp_configurations}

    def changes(self, spec: DHCPOptionsSpec, found: Found) -> Iterator[AwsFix]:
        have = set(found.data["Vpc"])
        for vpc in sorted(set(spec.vpc) - have):
            yield change("vpc", None, vpc, _associate(vpc, found.id))
        for vpc in sorted(have & found.memo.listed - set(spec.vpc)):
            yield change("vpc", vpc, None, _associate(vpc, "default"))

    async def remove(self, aws: Aws, found: Found) -> None:
        found.data.update(await self.read_more(aws, found))
        if others := self.unlisted(found):
            raise blocked(self.deletes, f"it also serves {', '.join(others)}, which this object never listed")
        steps = [(_associate(vpc, "default"), _associate(vpc, found.id)) for vpc in found.data["Vpc"]]
        await self.remove_after(aws, found, steps)


def _associate(vpc: str, options: str) -> Send:
    return request("AssociateDhcpOptions", DhcpOptionsId=options, VpcId=vpc)


def _by_key(options: Iterable[DhcpConfiguration]) -> dict[str | None, list[str]]:
    """The order of a key's values counts: it is the order in which name servers are asked."""
    return {
        each.key: [part.strip() for value in each.values for part in value.split(",")] for each in options
    }
