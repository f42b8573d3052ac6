"""What moto's Route 53 lacks: caller references, changes that take time, and strict rules for records."""

from __future__ import annotations

import ipaddress
import re
import secrets
from datetime import UTC, datetime

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal, used_of


class Route53(Layer):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._references: dict[tuple[str, str], Data] = {}
        self._sets: dict[str, dict[tuple[str, ...], Data]] = {}
        """By zone, and by their place in the list."""

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for route53 in used_of("route53", account, "aws"):
            tags = route53.resource_tags
            found |= {f"/hostedzone/{id}": dict(tags.get(id, {})) for id in route53.zones}
            found |= {id: dict(tags.get(id, {})) for id in route53.health_checks}
            for zone in route53.zones:
                own = [
                    each for each in self._sets.get(zone, {}).values() if each["Type"] not in ("NS", "SOA")
                ]
                found |= {f"{zone}/{e['Name']}/{e['Type']}/{e.get('SetIdentifier', '')}": {} for e in own}
        return found

    def create_hosted_zone(self, x: Exchange) -> Data:
        if (key := (x.call.account, x.given["CallerReference"])) in self._references:
            raise Refusal(
                "HostedZoneAlreadyExists", "A zone has been created with this caller reference", 409
            )
        config = x.given.get("HostedZoneConfig", {}) | {"PrivateZone": "VPC" in x.given}
        reply = self._references[key] = x.forward(Name=x.given["Name"].lower(), HostedZoneConfig=config)
        zone = reply["HostedZone"]["Id"].rpartition("/")[2]
        first = x.moto("ListResourceRecordSets", HostedZoneId=zone)["ResourceRecordSets"]
        self._sets[zone] = {_place(each): each for each in first}
        return reply

    def delete_hosted_zone(self, x: Exchange) -> Data:
        if len(self._sets_of(x, "Id")) > 2:
            raise Refusal("HostedZoneNotEmpty", "The zone has records other than its NS and SOA")
        return x.forward()

    def create_health_check(self, x: Exchange) -> Data:
        if (key := (x.call.account, x.given["CallerReference"])) not in self._references:
            self._references[key] = x.forward(
                HealthCheckConfig=_with_short_address(x.given["HealthCheckConfig"])
            )
        elif self._references[key]["HealthCheck"]["Id"] not in self.resources(x.call.account, ""):
            raise Refusal("HealthCheckAlreadyExists", "A deleted health check had this caller reference", 409)
        return self._references[key]

    def update_health_check(self, x: Exchange) -> Data:
        return x.forward(**_with_short_address(x.given))

    def change_resource_record_sets(self, x: Exchange) -> Data:
        before = self._sets_of(x, "HostedZoneId")
        after = dict(before)
        for change in x.given["ChangeBatch"]["Changes"]:
            record, action = _as_shown(change["ResourceRecordSet"]), change["Action"]
            present = after.pop(_place(record), None)
            if action == "CREATE" and present:
                raise Refusal("InvalidChangeBatch", f"Tried to create {record['Name']} but it already exists")
            if action == "DELETE" and present != record:
                raise Refusal(
                    "InvalidChangeBatch", f"Tried to delete {record['Name']} but the values do not match"
                )
            if action != "DELETE":
                after[_place(record)] = record
        before.clear()
        before.update(after)
        id = f"/change/C{secrets.token_hex(6).upper()}"
        shown = {"Id": id, "Status": "PENDING", "SubmittedAt": datetime.now(UTC).replace(microsecond=0)}
        self.records.pass_through(id, shown, {"Status": "INSYNC"})
        return {"ChangeInfo": shown}

    def get_change(self, x: Exchange) -> Data:
        return {"ChangeInfo": self.records.over(f"/change/{x.given['Id']}", x.forward()["ChangeInfo"])}

    def list_resource_record_sets(self, x: Exchange) -> Data:
        keys = {
            "Name": "StartRecordName",
            "Type": "StartRecordType",
            "SetIdentifier": "StartRecordIdentifier",
        }
        start = _place(_as_shown({key: x.given.get(name, "") for key, name in keys.items()}))
        listed = [each for place, each in sorted(self._sets_of(x, "HostedZoneId").items()) if place >= start]
        size = min(int(x.given.get("MaxItems", 300)), self.records.page_size)
        more = {
            name.replace("Start", "Next"): e.get(key) for e in listed[size:][:1] for key, name in keys.items()
        }
        return {"ResourceRecordSets": listed[:size], "IsTruncated": bool(more), "MaxItems": str(size), **more}

    def _sets_of(self, x: Exchange, parameter: str) -> dict[tuple[str, ...], Data]:
        x.moto("GetHostedZone", Id=x.given[parameter])  # It refuses an unknown zone.
        return self._sets[x.given[parameter]]


def _with_short_address(config: Data) -> Data:
    try:
        return config | {
            name: str(ipaddress.ip_address(config[name])) for name in config.keys() & {"IPAddress"}
        }
    except ValueError as error:
        raise Refusal("InvalidInput", str(error)) from None


def _as_shown(record: Data) -> Data:
    def shown(name: str) -> str:
        return (
            re.sub(r"[^a-z0-9._\\-]", lambda match: f"\\{ord(match[0]):03o}", name.lower().removesuffix("."))
            + "."
        )

    if alias := record.get("AliasTarget"):
        record = record | {"AliasTarget": alias | {"DNSName": shown(alias["DNSName"])}}
    return record | {"Name": shown(record["Name"])}


def _place(record: Data) -> tuple[str, ...]:
    return (
        ".".join(reversed(record["Name"].split("."))) + ".",
        record["Type"],
        record.get("SetIdentifier", ""),
    )
