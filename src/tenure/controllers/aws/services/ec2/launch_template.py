"""The driver of launch templates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation

from tenure import Column, Difference, Named, Wait, replace, resource, to_json
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, change, difference, request
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    LaunchTemplateSpec,
    LaunchTemplateStatus,
    TemplateData,
)


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class LaunchTemplate(AckResource):
    """Settings to launch instances with. Each change adds a version."""

    id_field = "id"
    spec: LaunchTemplateSpec | None = None
    status: LaunchTemplateStatus | None = None


class LaunchTemplates(Ec2Driver[LaunchTemplateSpec]):
    model = LaunchTemplate
    describe = "DescribeLaunchTemplates", "LaunchTemplates"
    creates, deletes = ("CreateLaunchTemplate", "LaunchTemplate"), "DeleteLaunchTemplate"
    id_key, id_prefix, tagged_as = "LaunchTemplateId", "lt", "launch-template"
    found_again, stateful, lags = Named, True, True
    filters_by_id = False
    not_found = "InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException"
    fixed = ("name",)

    def key(self, spec: LaunchTemplateSpec) -> dict[str, str]:
        return {"name": spec.name}

    async def with_name(self, aws: Aws, key: Mapping[str, str]) -> list[Found]:
        listed = await self.matching(aws, {"launch-template-name": key["name"]}) if "name" in key else []
        return [each for each in listed if each.data["LaunchTemplateName"] == key["name"]]

    async def read_more(self, aws: Aws, found: Found) -> Data:
        number = str(found.data["LatestVersionNumber"])
        reply = await aws("DescribeLaunchTemplateVersions", LaunchTemplateId=found.id, Versions=[number])
        if not (versions := reply.get("LaunchTemplateVersions")):
            raise Wait("NotVisibleYet", f"{found.id} does not show its version {number} yet")
        return {
            "Data": versions[0].get("LaunchTemplateData", {}),
            "VersionDescription": versions[0].get("VersionDescription"),
        }

    def spec_fields(self, data: Data) -> Data:
        return {"name": data["LaunchTemplateName"], "default_version": data["DefaultVersionNumber"]}

    def status_fields(self, data: Data) -> Data:
        return {"latest_version": data["LatestVersionNumber"]}

    def create_fields(self, spec: LaunchTemplateSpec) -> Data:
        return {"LaunchTemplateName": spec.name, **_version(spec)}

    def tracked(self, spec: LaunchTemplateSpec) -> dict[str, str]:
        return {"data": digest(_plain(spec.data))}

    def in_effect(self, spec: LaunchTemplateSpec, found: Found, origin: str | None) -> set[str]:
        return super().in_effect(spec, found, origin) | ({"data"} - found.memo.sent.keys())

    def changes(self, spec: LaunchTemplateSpec, found: Found) -> Iterator[AwsFix]:
        have, latest = self.spec_of(found, ()), found.data["LatestVersionNumber"]
        differences = _differences(spec.data, have.data, edited=found.memo.is_new("data", self.tracked(spec)))
        if not covers(spec.version_description, have.version_description):
            differences.append(
                difference("versionDescription", have.version_description, spec.version_description)
            )
        if differences:
            token = digest([found.id, latest, _version(spec)])
            send = request(
                "CreateLaunchTemplateVersion", LaunchTemplateId=found.id, ClientToken=token, **_version(spec)
            )
            yield AwsFix(differences, send, applies=["data"])
        if (wanted := spec.default_version) not in (None, have.default_version):
            assert wanted is not None
            if wanted > latest + bool(differences):
                raise Wait(
                    "VersionMissing",
                    f"spec.defaultVersion is {wanted}, but the latest version is {latest}",
                    seconds=60,
                )
            send = request("ModifyLaunchTemplate", LaunchTemplateId=found.id, DefaultVersion=str(wanted))
            yield change("defaultVersion", have.default_version, wanted, send)

    def check_users(self, users: Sequence[AckResource]) -> None:
        if waiting := [str(user.ref) for user in users if not (user.id or user.deleting)]:
            raise Wait("InUse", f"{waiting[0]} has not been launched from this template yet", seconds=15)


def _version(spec: LaunchTemplateSpec) -> Data:
    return {"LaunchTemplateData": spec.data, "VersionDescription": spec.version_description}


def _differences(want: TemplateData, have: TemplateData, *, edited: bool) -> list[Difference]:
    """Inside a field AWS adds values of its own, so there an extra one counts only just after an edit."""
    want, have, found = _plain(want), _plain(have), []
    for name in want.__struct_fields__:
        wanted, actual = getattr(want, name), getattr(have, name)
        extra = wanted in (None, ()) and actual and to_json(actual)
        if extra or not covers(wanted, actual) or (edited and not covers(actual, wanted)):
            field = f"data.{wire_name(TemplateData, name)}"
            found.append(Difference(field, to_json(actual), to_json(wanted), sensitive=name == "user_data"))
    return found


def _plain(data: TemplateData) -> TemplateData:
    """With the spot price in its shortest form; AWS pads it with zeros."""
    market = data.instance_market_options
    if not (market and market.spot_options and market.spot_options.max_price):
        return data
    try:
        spot = replace(market.spot_options, max_price=str(Decimal(market.spot_options.max_price).normalize()))
    except InvalidOperation:
        return data
    return replace(data, instance_market_options=replace(market, spot_options=spot))
