"""RecordSet."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence

from tenure import Column, Wait, replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import blocked, unchangeable
from tenure.controllers.aws.drivers.batches import BatchDriver
from tenure.controllers.aws.drivers.changes import AwsFix, difference
from tenure.controllers.aws.drivers.kind import Found, Listed
from tenure.controllers.aws.drivers.named import UntaggedDriver, tail
from tenure.controllers.aws.models.annotations import adoption_field, adoption_fields
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given, wire_name
from tenure.controllers.aws.services.route53.generated import RecordSetSpec, RecordSetStatus
from tenure.controllers.aws.services.route53.names import absolute, in_zone, normal, readable

_NAMING = "hosted_zone_id", "name", "record_type"


@resource(api_version_of("route53"), columns=[Column("STATUS", ".status.status")])
class RecordSet(AckResource):
    """The DNS records of one name and type."""

    spec: RecordSetSpec | None = None
    status: RecordSetStatus | None = None

    @property
    def id(self) -> None:
        """`status.id` is that of the last change. The records have none, and are found by the spec."""
        return None

    @property
    def was_made(self) -> bool:
        return bool(self.status and self.status.id)


class RecordSets(UntaggedDriver[RecordSetSpec], BatchDriver[RecordSetSpec]):
    """It goes by `zone/name/type/set`. In an ID the name is absolute."""

    model = RecordSet
    service, batch_size = "route53", 500
    stateful, is_global, needs_key = False, True, True
    not_found, terminal_codes = ("NoSuchHostedZone",), ("InvalidInput",)
    renames = {"record_type": "Type"}

    def name_for(self, spec: RecordSetSpec) -> str | None:
        zone = spec.hosted_zone_id
        return zone and _name(zone, spec.name or "", spec.record_type, spec.set_identifier)

    def adoptee(self, obj: AckResource) -> str:
        zone, type, fields = (
            adoption_field(obj, "hostedZoneID"),
            adoption_field(obj, "recordType"),
            adoption_fields(obj),
        )
        return _name(zone, fields.get("name", ""), type, fields.get("setIdentifier"))

    def optional_adoptee(self, obj: AckResource) -> None:
        return None

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return "name", readable(found.data["Name"])

    def more_adoption_fields(self, found: Found) -> dict[str, str]:
        zone, _, type, set_id = found.id.split("/", 3)
        return {"hostedZoneID": zone, "recordType": type} | ({"setIdentifier": set_id} if set_id else {})

    def name_of(self, found: Found, spec: RecordSetSpec) -> str:
        return f"{readable(found.data['Name']).replace('*', 'any')}{spec.record_type}"

    async def read(self, aws: Aws, name: str) -> Found | None:
        zone, label, type, set_id = name.split("/", 3)
        if (domain := await self._domain(aws, zone)) is None:
            return None
        id = _name(zone, in_zone(label, domain), type, set_id)
        return next((each for each in await self._page(aws, id, 1) if each.id == id), None)

    async def read_many(self, aws: Aws, ids: Sequence[str]) -> Sequence[Found]:
        """Each page starts at the next of ours, so this never takes more requests than there are IDs."""
        found: dict[str, Found] = {}
        for id in sorted(ids, key=_place_in_list):
            if id not in found:
                found |= {each.id: each for each in await self._page(aws, id, 300) if each.id in ids}
        return list(found.values())

    async def _page(self, aws: Aws, id: str, size: int) -> list[Found]:
        zone, name, type, set_id = id.split("/", 3)
        start = {"StartRecordName": name, "StartRecordType": type, "StartRecordIdentifier": set_id or None}
        domain = await self._domain(aws, zone)
        reply = await self.describe(
            aws, "ListResourceRecordSets", HostedZoneId=zone, MaxItems=str(size), **start
        )
        return (
            [_found(zone, domain, each) for each in reply["ResourceRecordSets"]] if reply and domain else []
        )

    async def _domain(self, aws: Aws, zone: str) -> str | None:
        if (aws.login, zone) not in self._domains and (
            reply := await self.describe(aws, "GetHostedZone", Id=zone)
        ):
            self._domains[aws.login, zone] = absolute(reply["HostedZone"]["Name"])
        return self._domains.get((aws.login, zone))

    @functools.cached_property
    def _domains(self) -> dict[tuple[Login, str], str]:
        """The name of a zone never changes."""
        return {}

    @functools.cached_property
    def _sent(self) -> dict[str, Data]:
        """By ID: the last change, until it has reached all of Route 53's servers."""
        return {}

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        listed = [
            _found(zone["Id"], absolute(zone["Name"]), each)
            for zone in await aws.all("ListHostedZones", "HostedZones")
            if not zone.get("LinkedService")
            for each in await aws.all("ListResourceRecordSets", "ResourceRecordSets", HostedZoneId=zone["Id"])
        ]
        return {each.id: each for each in listed if not _comes_with_zone(each)}

    async def read_for(self, aws: Aws, owner: AckResource, found: Found) -> Data:
        shown = owner.status
        stored = {"Id": shown.id, "Status": shown.status, "SubmittedAt": shown.submitted_at} if shown else {}
        last = self._sent.get(found.id) or stored
        if last.get("Id") and last["Status"] != "INSYNC":
            last = (await aws.unless(["NoSuchChange"], "GetChange", Id=last["Id"]) or {}).get(
                "ChangeInfo", {}
            )
        if last.get("Status") != "PENDING" and stored.get("Id") == last.get("Id"):
            self._sent.pop(found.id, None)
        return {"Change": last}

    def failure(self, found: Found) -> Wait | None:
        is_pending = found.data.get("Change", {}).get("Status") == "PENDING"
        return (
            Wait("Updating", "the change has not reached all name servers yet", seconds=10)
            if is_pending
            else None
        )

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data.get("TrafficPolicyInstanceId"))

    def spec_fields(self, data: Data) -> Data:
        name = absolute(data["Name"]).removesuffix(data["Domain"]).removesuffix(".")
        return {"name": readable(name) or None, "hosted_zone_id": f"/hostedzone/{data['Zone']}"}

    def status_of(self, found: Found) -> RecordSetStatus:
        return from_reply(found.data.get("Change", {}), RecordSetStatus)

    def as_spelled_in(self, spec: RecordSetSpec | None, actual: RecordSetSpec, found: Found) -> RecordSetSpec:
        if spec is None:
            return actual
        if tail(spec.hosted_zone_id or "") == found.data["Zone"]:
            actual = replace(actual, hosted_zone_id=spec.hosted_zone_id)
        is_same = in_zone(spec.name, found.data["Domain"]) == absolute(found.data["Name"])
        return replace(actual, name=spec.name) if is_same else actual

    def check_fixed(self, spec: RecordSetSpec, found: Found) -> None:
        name = in_zone(spec.name, found.data["Domain"])
        wanted = _name(spec.hosted_zone_id or "", name, spec.record_type, spec.set_identifier).split("/", 3)
        fields = "hostedZoneID", "name", "recordType", "setIdentifier"
        for field, want, have in zip(fields, wanted, found.id.split("/", 3), strict=True):
            if want != have:
                raise unchangeable(field, have or None)

    def goes_with_parent(self, found: Found) -> bool:
        return _comes_with_zone(found)

    async def make(self, aws: Aws, spec: RecordSetSpec, tags: Mapping[str, str], token: str) -> str:
        zone = tail(spec.hosted_zone_id or "")
        if (domain := await self._domain(aws, zone)) is None:
            raise blocked("ChangeResourceRecordSets", f"the zone {zone} does not exist", "NoSuchHostedZone")
        id = _name(zone, in_zone(spec.name, domain), spec.record_type, spec.set_identifier)
        await self._change(aws, id, CREATE=_record(spec, domain))
        return id

    def changes(self, spec: RecordSetSpec, found: Found) -> Iterator[AwsFix]:
        """The spec decides every field. One batch swaps the records, unless they have just changed."""
        want, have = _comparable(spec), _comparable(self.spec_of(found, ()))
        differences = [
            difference(wire_name(RecordSetSpec, name), have.get(name), want.get(name))
            for name in sorted(want.keys() | have.keys())
            if want.get(name) != have.get(name)
        ]
        if differences:
            new = _record(spec, found.data["Domain"]) | {
                "GeoProximityLocation": found.data.get("GeoProximityLocation")
            }
            steps = (
                {"UPSERT": new}
                if _comes_with_zone(found)
                else {"DELETE": found.data["Record"], "CREATE": new}
            )
            yield AwsFix(differences, lambda aws: self._change(aws, found.id, **steps))

    async def remove(self, aws: Aws, found: Found) -> None:
        await self._change(aws, found.id, DELETE=found.data["Record"])
        self._sent.pop(found.id, None)

    async def _change(self, aws: Aws, id: str, **records: Data) -> None:
        batch = {
            "Changes": [{"Action": action, "ResourceRecordSet": each} for action, each in records.items()]
        }
        reply = await aws("ChangeResourceRecordSets", HostedZoneId=id.partition("/")[0], ChangeBatch=batch)
        self._sent[id] = reply["ChangeInfo"]


def _name(zone: str, name: str, type: str, set_id: str | None) -> str:
    return f"{tail(zone)}/{normal(name)}/{type}/{set_id or ''}"


def _place_in_list(id: str) -> tuple[str, ...]:
    zone, name, type, set_id = id.split("/", 3)
    return zone, ".".join(reversed(name.split("."))) + ".", type, set_id


def _found(zone: str, domain: str, record: Data) -> Found:
    id = _name(zone, absolute(record["Name"]), record["Type"], record.get("SetIdentifier"))
    return Found(id, {}, record | {"Record": record, "Zone": tail(zone), "Domain": domain})


def _comes_with_zone(found: Found) -> bool:
    return found.data["Type"] in ("NS", "SOA") and absolute(found.data["Name"]) == found.data["Domain"]


def _record(spec: RecordSetSpec, domain: str) -> Data:
    return _comparable(spec) | {"Name": readable(in_zone(spec.name, domain)), "Type": spec.record_type}


def _comparable(spec: RecordSetSpec) -> Data:
    fields = {
        name: value for name, value in given(spec, but=_NAMING).items() if value is not False and value != ""
    }
    if spec.resource_records:
        fields["resource_records"] = tuple(sorted(spec.resource_records, key=lambda each: each.value or ""))
    if alias := spec.alias_target:
        fields["alias_target"] = replace(
            alias,
            dns_name=readable(absolute(alias.dns_name or "")),
            hosted_zone_id=tail(alias.hosted_zone_id or ""),
            evaluate_target_health=bool(alias.evaluate_target_health),
        )
    return fields
