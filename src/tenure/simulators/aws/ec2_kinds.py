"""What is particular to each kind in `ec2_records.py`. moto makes those that other resources can name."""

from __future__ import annotations

import ipaddress
import secrets
from datetime import UTC, datetime
from typing import Any

from moto.ec2.models.vpcs import VPC

from tenure.simulators.aws.ec2_records import Ec2Records, backend
from tenure.simulators.aws.exchange import Data, Exchange, Refusal
from tenure.simulators.aws.wire import Call

_OPEN_POLICY = (
    '{"Version":"2008-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"*","Resource":"*"}]}'
)
_ATTRIBUTES = {
    "UserData": None,
    "DisableApiStop": False,
    "DisableApiTermination": False,
    "InstanceInitiatedShutdownBehavior": "stop",
}
_WHILE_STOPPED = {"InstanceType", "UserData", "EbsOptimized", "Kernel", "Ramdisk"}
_MOST_ACL_RULES = 20


class Ec2Kinds(Ec2Records):
    def obstacle(self, call: Call) -> tuple[str, str] | None:
        """What these kinds put in the way of deleting a VPC, a subnet or a security group."""
        id = {"DeleteVpc": "VpcId", "DeleteSubnet": "SubnetId", "DeleteSecurityGroup": "GroupId"}.get(
            call.operation
        )
        if id and (id := call.parameters.get(id)):
            for prefix in ("eigw", "acl", "tgw-attach", "vpce"):
                if any(repr(id) in repr(item) for item in self.live(call, prefix)):
                    return "DependencyViolation", f"{id} has dependencies"
        return None

    def new_cr(self, x: Exchange) -> Data:
        count = x.given["InstanceCount"]
        usual = {
            "Tenancy": "default",
            "EndDateType": "unlimited",
            "InstanceMatchCriteria": "open",
            "StartDate": datetime.now(UTC),
        }
        return (
            usual
            | x.given
            | {"TotalInstanceCount": count, "AvailableInstanceCount": count, "OwnerId": x.call.account}
        )

    def modify_capacity_reservation(self, x: Exchange) -> Data:
        item = self.one(x, "cr")
        item |= x.pick("EndDate", "EndDateType", "InstanceMatchCriteria")
        item["TotalInstanceCount"] = item["AvailableInstanceCount"] = x.given.get(
            "InstanceCount", item["TotalInstanceCount"]
        )
        return {"Return": True}

    def new_dopt(self, x: Exchange) -> Data:
        options = x.given["DhcpConfigurations"]
        known = (
            "domain-name",
            "domain-name-servers",
            "ntp-servers",
            "netbios-name-servers",
            "netbios-node-type",
            "ipv6-address-preferred-lease-time",
        )
        if wrong := [each["Key"] for each in options if each["Key"] not in known]:
            raise Refusal(
                "InvalidParameterValue",
                f"Value ({wrong[0]}) for parameter name is invalid. Unknown DHCP option",
            )
        shown = [
            {
                "Key": each["Key"],
                "Values": [{"Value": part.strip()} for value in each["Values"] for part in value.split(",")],
            }
            for each in options
        ]
        return {"DhcpConfigurations": shown[::-1], "OwnerId": x.call.account}

    def associate_dhcp_options(self, x: Exchange) -> None:
        id, vpc = x.given["DhcpOptionsId"], _vpc(x, x.given["VpcId"])
        if id != "default":
            self.one(x, "dopt")
        # moto would delete its own option set with the VPC.
        vpc.__class__, vpc.associated = _VpcWithOptions, id

    def drop_dopt(self, x: Exchange, item: Data) -> None:
        if any(vpc.dhcp_options_id == item["DhcpOptionsId"] for vpc in backend(x).vpcs.values()):
            raise Refusal("DependencyViolation", "The option set has dependencies")

    def new_eigw(self, x: Exchange) -> Data:
        return dict(x.forward()["EgressOnlyInternetGateway"])

    def drop_eigw(self, x: Exchange, item: Data) -> None:
        x.forward()

    def new_fl(self, x: Exchange) -> Data:
        [id], given = x.given["ResourceIds"], x.given
        if given["ResourceType"] not in x.allowed("ResourceType"):
            raise Refusal("InvalidParameterValue", f"{given['ResourceType']} is not a resource type")
        if given["ResourceType"] == "VPC":
            _vpc(x, id)
        if not (given.get("LogDestination") or given.get("LogGroupName")):
            raise Refusal(
                "InvalidParameter", "LogDestination cannot be empty if LogGroupName is not provided"
            )
        if not given.get("LogDestination", "arn:").startswith("arn:"):
            raise Refusal("InvalidParameter", "The provided LogDestination is not valid")
        same = "ResourceId", "TrafficType", "LogDestination", "LogGroupName"
        item = {
            "LogDestinationType": "cloud-watch-logs",
            "MaxAggregationInterval": 600,
            "LogFormat": "${version} ${account-id}",
        }
        item |= given | {"ResourceId": id, "FlowLogStatus": "ACTIVE", "DeliverLogsStatus": "SUCCESS"}
        if any(all(other.get(name) == item.get(name) for name in same) for other in self.live(x.call, "fl")):
            raise Refusal("FlowLogAlreadyExists", "There is an existing flow log with the same configuration")
        return item

    def new_i(self, x: Exchange) -> Data:
        if template := x.given.get("LaunchTemplate"):
            data = self._versions(x, template, [template.get("Version", "$Default")])[0]["LaunchTemplateData"]
            x.given = {
                name: data[name] for name in ("ImageId", "InstanceType", "KeyName") if name in data
            } | x.given
        if "ImageId" not in x.given:
            raise Refusal("MissingParameter", "The request must contain the parameter ImageId")
        [made] = x.forward(LaunchTemplate=None, DisableApiTermination=None)["Instances"]
        kept = x.pick("ClientToken", "MetadataOptions", *_ATTRIBUTES)
        return kept | {
            "InstanceId": made["InstanceId"],
            "HibernationOptions": x.given.get("HibernationOptions", {"Configured": False}),
        }

    def show_i(self, x: Exchange, item: Data) -> Data:
        """An instance's groups and source check are those of its first interface."""
        for interface in item.get("NetworkInterfaces", ()):
            if interface["Attachment"]["DeviceIndex"] == 0:
                groups, checks = interface.get("Groups", []), interface["SourceDestCheck"]
                return item | {"SecurityGroups": groups, "SourceDestCheck": checks}
        return item

    def describe_instance_attribute(self, x: Exchange) -> Data:
        name, item = x.given["Attribute"][0].upper() + x.given["Attribute"][1:], self.one(x, "i")
        return {name: {"Value": item.get(name, _ATTRIBUTES[name])}} if name in _ATTRIBUTES else x.forward()

    def modify_instance_attribute(self, x: Exchange) -> None:
        item, state = self.one(x, "i"), backend(x).get_instance(x.given["InstanceId"]).state
        if _WHILE_STOPPED & x.given.keys() and state != "stopped":
            raise Refusal("IncorrectInstanceState", "The instance is not in the 'stopped' state")
        interfaces = backend(x).get_instance(x.given["InstanceId"]).nics
        of_interface = x.pick("Groups", "SourceDestCheck")
        if of_interface and len(interfaces) > 1:
            raise Refusal("InvalidInstanceID", "There are multiple interfaces attached to the instance")
        if of_interface:
            x.moto("ModifyNetworkInterfaceAttribute", NetworkInterfaceId=interfaces[0].id, **of_interface)
        elif "UserData" in x.given:
            item["UserData"] = x.call.parameters["UserData.Value"]
        elif kept := x.pick(*_ATTRIBUTES):
            item |= {name: value["Value"] for name, value in kept.items()}
        else:
            x.forward()

    def drop_i(self, x: Exchange, item: Data) -> None:
        if item.get("DisableApiStop") or item.get("DisableApiTermination"):
            raise Refusal("OperationNotPermitted", "The instance is protected")
        x.forward()
        instance = backend(x).get_instance(item["InstanceId"])
        for interface in instance.nics.values():
            backend(x).enis.pop(interface.id, None)

    def new_lt(self, x: Exchange) -> Data:
        if any(
            other["LaunchTemplateName"] == x.given["LaunchTemplateName"] for other in self.live(x.call, "lt")
        ):
            raise Refusal("InvalidLaunchTemplateName.AlreadyExistsException", "The name is already in use")
        numbers = {"DefaultVersionNumber": 1, "LatestVersionNumber": 1, "CreateTime": datetime.now(UTC)}
        return x.pick("LaunchTemplateName") | numbers | {"Versions": [_version(x, 1)]}

    def create_launch_template_version(self, x: Exchange) -> Data:
        item = self.one(x, "lt")
        if not any(
            each["Token"] and each["Token"] == x.given.get("ClientToken") for each in item["Versions"]
        ):
            item["LatestVersionNumber"] += 1
            item["Versions"].append(_version(x, item["LatestVersionNumber"]))
        return {"LaunchTemplateVersion": item["Versions"][-1]}

    def describe_launch_template_versions(self, x: Exchange) -> Data:
        return {"LaunchTemplateVersions": self._versions(x, x.given, x.given.get("Versions", ()))}

    def modify_launch_template(self, x: Exchange) -> Data:
        item = self.one(x, "lt")
        item["DefaultVersionNumber"] = self._versions(x, x.given, [x.given["DefaultVersion"]])[0][
            "VersionNumber"
        ]
        return {"LaunchTemplate": item}

    def _versions(self, x: Exchange, named: Data, wanted: Any) -> list[Data]:
        ids = [
            t["LaunchTemplateId"]
            for t in self.live(x.call, "lt")
            if t["LaunchTemplateName"] == named.get("LaunchTemplateName")
        ]
        item = self.one(x, "lt", named.get("LaunchTemplateId") or next(iter(ids), "lt-unknown"))
        aliases = {"$Latest": item["LatestVersionNumber"], "$Default": item["DefaultVersionNumber"]}
        numbers = [str(aliases.get(each, each)) for each in wanted]
        if found := [
            each for each in item["Versions"] if not numbers or str(each["VersionNumber"]) in numbers
        ]:
            return found
        raise Refusal("InvalidLaunchTemplateId.VersionNotFound", "The version does not exist")

    def new_pl(self, x: Exchange) -> Data:
        entries = _with_entries({}, x.given.get("Entries", ()), x.given["MaxEntries"])
        made: Data = x.forward()["PrefixList"]
        return made | {"Entries": entries, "Version": 1, "OwnerId": x.call.account}

    def get_managed_prefix_list_entries(self, x: Exchange) -> Data:
        kept = self.records.shown.get(x.given["PrefixListId"], {}).get("Entries")
        return x.forward() if kept is None else {"Entries": list(kept.values())}

    def modify_managed_prefix_list(self, x: Exchange) -> Data:
        item, given = self.one(x, "pl"), x.given
        if item["State"].endswith("in-progress"):
            raise Refusal("IncorrectState", f"The prefix list is {item['State']}")
        if edits := bool(given.get("AddEntries") or given.get("RemoveEntries")):
            if "MaxEntries" in given:
                raise Refusal("InvalidParameterCombination", "The size and the entries cannot change at once")
            if given.get("CurrentVersion") != item["Version"]:
                raise Refusal("PrefixListVersionMismatch", "The prefix list has another version")
        removed = {each["Cidr"] for each in given.get("RemoveEntries", ())}
        left = {block: entry for block, entry in item["Entries"].items() if block not in removed}
        item["Entries"] = _with_entries(left, given.get("AddEntries", ()), (item | given)["MaxEntries"])
        item |= x.pick("MaxEntries", "PrefixListName") | {"Version": item["Version"] + edits}
        self.change(item, "pl", "modify-in-progress", "modify-complete")
        return {"PrefixList": item}

    def drop_pl(self, x: Exchange, item: Data) -> None:
        rules = [
            rule
            for group in backend(x).describe_security_groups()
            for rule in (*group.ingress_rules, *group.egress_rules)
        ]
        if any(item["PrefixListId"] in repr(rule.prefix_list_id) for rule in rules):
            raise Refusal("DependencyViolation", "A security group refers to the prefix list")

    def new_acl(self, x: Exchange) -> Data:
        return x.pick("VpcId") | {
            "NetworkAclId": x.forward()["NetworkAcl"]["NetworkAclId"],
            "OwnerId": x.call.account,
        }

    def create_network_acl_entry(self, x: Exchange) -> None:
        entries = x.every("DescribeNetworkAcls", NetworkAclIds=[x.given["NetworkAclId"]])[0].get(
            "Entries", ()
        )
        same_way = [
            each for each in entries if each["Egress"] == x.given["Egress"] and each["RuleNumber"] < 32767
        ]
        if len(same_way) >= _MOST_ACL_RULES:
            raise Refusal("NetworkAclEntryLimitExceeded", "The maximum number of entries has been reached")
        x.forward()

    def show_acl(self, x: Exchange, item: Data) -> Data:
        closing = {"RuleNumber": 32767, "Protocol": "-1", "RuleAction": "deny", "CidrBlock": "0.0.0.0/0"}
        entries = [each for each in item.get("Entries", ()) if each["RuleNumber"] < 32767]
        subnets = {id for zone in backend(x).subnets.values() for id in zone}
        return item | {
            "Entries": [*entries, closing | {"Egress": True}, closing | {"Egress": False}],
            "Associations": [each for each in item.get("Associations", ()) if each["SubnetId"] in subnets],
        }

    def drop_acl(self, x: Exchange, item: Data) -> None:
        if self.show_acl(x, x.every("DescribeNetworkAcls", NetworkAclIds=[item["NetworkAclId"]])[0])[
            "Associations"
        ]:
            raise Refusal("DependencyViolation", "The network ACL has dependencies")
        x.forward()

    def new_tgw(self, x: Exchange) -> Data:
        item: Data = x.forward()["TransitGateway"]
        return item | {"Options": item["Options"] | x.given.get("Options", {})}

    def modify_transit_gateway(self, x: Exchange) -> Data:
        item = self.one(x, "tgw")
        item |= x.pick("Description")
        _edit(item["Options"], x.given.get("Options", {}))
        self.change(item, "tgw", "modifying")
        return {"TransitGateway": item}

    def drop_tgw(self, x: Exchange, item: Data) -> None:
        if any(
            each["TransitGatewayId"] == item["TransitGatewayId"] for each in self.live(x.call, "tgw-attach")
        ):
            raise Refusal("IncorrectState", f"{item['TransitGatewayId']} has non-deleted VPC attachments")
        x.forward()

    def new_tgw_attach(self, x: Exchange) -> Data:
        self.one(x, "tgw"), _vpc(x, x.given["VpcId"])
        pair = x.pick("TransitGatewayId", "VpcId")
        if any(pair.items() <= other.items() for other in self.live(x.call, "tgw-attach")):
            raise Refusal("DuplicateTransitGatewayAttachment", "The gateway has an attachment from this VPC")
        usual = dict.fromkeys(["Ipv6Support", "ApplianceModeSupport"], "disable") | dict.fromkeys(
            ["DnsSupport", "SecurityGroupReferencingSupport"], "enable"
        )
        return x.given | {"Options": usual | x.given.get("Options", {}), "VpcOwnerId": x.call.account}

    def modify_transit_gateway_vpc_attachment(self, x: Exchange) -> Data:
        if (item := self.one(x, "tgw-attach"))["State"] != "available":
            raise Refusal("IncorrectState", f"The attachment is {item['State']}")
        _edit(item, x.given)
        self.change(item, "tgw-attach", "modifying")
        return {"TransitGatewayVpcAttachment": item}

    def new_vpce(self, x: Exchange) -> Data:
        name = x.given.get("ServiceName", "")
        _vpc(x, x.given["VpcId"])
        offered = [each for each in self.live(x.call, "vpce-svc") if each["ServiceName"] == name]
        if not (
            offered
            or "ServiceNetworkArn" in x.given
            or (name.startswith("com.amazonaws.") and "vpce-svc" not in name)
        ):
            raise Refusal("InvalidServiceName", f"The Vpc Endpoint Service '{name}' does not exist")
        made: Data = x.moto(
            "CreateVpcEndpoint",
            ServiceName=name,
            VpcEndpointType=x.given.setdefault("VpcEndpointType", "Gateway"),
            **x.pick("VpcId"),
        )["VpcEndpoint"]
        item = made | {"PolicyDocument": _OPEN_POLICY, "PrivateDnsEnabled": False} | x.given
        waits = {"Becomes": "pendingAcceptance"} if offered and offered[0]["AcceptanceRequired"] else {}
        return item | waits

    def show_vpce(self, x: Exchange, item: Data) -> Data:
        return item | {"Groups": [{"GroupId": id} for id in item.get("SecurityGroupIds", ())]}

    def modify_vpc_endpoint(self, x: Exchange) -> Data:
        _edit(self.one(x, "vpce"), x.given)
        return {"Return": True}

    def drop_vpce(self, x: Exchange, item: Data) -> None:
        x.forward()

    def new_vpce_svc(self, x: Exchange) -> Data:
        """Load balancers are not simulated, so any ARN will do."""
        if not x.pick("NetworkLoadBalancerArns", "GatewayLoadBalancerArns"):
            raise Refusal("InvalidParameter", "At least one load balancer is needed")
        id = f"vpce-svc-{secrets.token_hex(9)[:17]}"
        item = {"AcceptanceRequired": True, "SupportedIpAddressTypes": ["ipv4"]} | x.given
        regions = sorted({x.call.region, *x.given.get("SupportedRegions", ())})
        name = f"com.amazonaws.vpce.{x.call.region}.{id}"
        return item | {
            "ServiceId": id,
            "ServiceName": name,
            "SupportedRegions": regions,
            "AllowedPrincipals": [],
        }

    def show_vpce_svc(self, x: Exchange, item: Data) -> Data:
        return item | {
            "SupportedRegions": [
                {"Region": name, "ServiceState": "Available"} for name in item["SupportedRegions"]
            ]
        }

    def modify_vpc_endpoint_service_configuration(self, x: Exchange) -> Data:
        item = self.one(x, "vpce-svc")
        if x.given.pop("RemovePrivateDnsName", False):
            item["PrivateDnsName"] = None
        _edit(item, x.given)
        return {"Return": True}

    modify_vpc_endpoint_service_permissions = modify_vpc_endpoint_service_configuration

    def describe_vpc_endpoint_service_permissions(self, x: Exchange) -> Data:
        item = self.records.shown.get(x.given["ServiceId"]) or self.one(x, "vpce-svc")
        return {"AllowedPrincipals": [{"Principal": each} for each in item.get("AllowedPrincipals", ())]}

    def drop_vpce_svc(self, x: Exchange, item: Data) -> None:
        if any(each.get("ServiceName") == item["ServiceName"] for each in self.live(x.call, "vpce")):
            raise Refusal("ExistingVpcEndpointConnections", "The service has active endpoint connections")

    def new_pcx(self, x: Exchange) -> Data:
        item: Data = x.forward()["VpcPeeringConnection"]
        own, peer = item["RequesterVpcInfo"], item["AccepterVpcInfo"]
        overlap = ipaddress.ip_network(own["CidrBlock"]).overlaps(ipaddress.ip_network(peer["CidrBlock"]))
        return item | {"AlsoIn": [(peer["OwnerId"], peer["Region"])], "Becomes": "failed" if overlap else ""}

    def accept_vpc_peering_connection(self, x: Exchange) -> Data:
        item = self._pending(x)
        self.change(item, "pcx", "provisioning", "active")
        return {"VpcPeeringConnection": item}

    def reject_vpc_peering_connection(self, x: Exchange) -> None:
        self.change(self._pending(x), "pcx", "rejected", "rejected")

    def _pending(self, x: Exchange) -> Data:
        _check_side(x, (item := self.one(x, "pcx"))["AccepterVpcInfo"])
        if item["Status"]["Code"] != "pending-acceptance":
            raise Refusal("InvalidStateTransition", f"The connection is {item['Status']['Code']}")
        return item

    def modify_vpc_peering_connection_options(self, x: Exchange) -> None:
        if (item := self.one(x, "pcx"))["Status"]["Code"] != "active":
            raise Refusal("OperationNotPermitted", "The connection is not active")
        for side in ("Requester", "Accepter"):
            if options := x.given.get(f"{side}PeeringConnectionOptions"):
                _check_side(x, item[f"{side}VpcInfo"])
                _edit(item[f"{side}VpcInfo"], {"PeeringOptions": options})

    def drop_pcx(self, x: Exchange, item: Data) -> None:
        if item["Status"]["Code"] in ("failed", "rejected", "expired"):
            raise Refusal("InvalidStateTransition", f"The connection is {item['Status']['Code']}")


class _VpcWithOptions(VPC):
    associated: str

    @property
    def dhcp_options_id(self) -> str:
        return self.associated

    def get_filter_value(self, filter_name: str, method_name: str | None = None) -> Any:
        return self.associated if filter_name == "dhcp-options-id" else super().get_filter_value(filter_name)


def _vpc(x: Exchange, id: str) -> Any:
    if not id.startswith("vpc-"):
        raise Refusal("InvalidVpcId.Malformed", f"Invalid Id: '{id}'")
    if id not in backend(x).vpcs:
        raise Refusal("InvalidVpcID.NotFound", f"The vpc ID '{id}' does not exist")
    return backend(x).vpcs[id]


def _edit(item: Data, given: Data) -> None:
    for name, value in given.items():
        if name.startswith("Add"):
            item[name[3:]] = list(dict.fromkeys([*item.get(name[3:], ()), *value]))
        elif name.startswith("Remove"):
            item[name[6:]] = [each for each in item.get(name[6:], ()) if each not in value]
        else:
            item[name] = item.get(name, {}) | value if isinstance(value, dict) else value


def _version(x: Exchange, number: int) -> Data:
    data = x.given.get("LaunchTemplateData", {})
    if "MetadataOptions" in data:
        data = data | {"MetadataOptions": {"HttpEndpoint": "enabled"} | data["MetadataOptions"]}
    return x.pick("VersionDescription") | {
        "LaunchTemplateData": data,
        "VersionNumber": number,
        "Token": x.given.get("ClientToken"),
    }


def _with_entries(entries: Data, added: Any, most: int) -> Data:
    if len(added) > 100:
        raise Refusal("InvalidParameterValue", "A request takes at most 100 entries")
    try:
        blocks = [str(ipaddress.ip_network(each["Cidr"], strict=False)) for each in added]
    except ValueError as error:
        raise Refusal("InvalidParameterValue", str(error)) from None
    entries = entries | {block: each | {"Cidr": block} for block, each in zip(blocks, added, strict=True)}
    if len(entries) > most:
        raise Refusal("PrefixListMaxEntriesExceeded", "The prefix list has too many entries")
    return entries


def _check_side(x: Exchange, side: Data) -> None:
    if (side["OwnerId"], side["Region"]) != (x.call.account, x.call.region):
        raise Refusal("OperationNotPermitted", "The request must come from that side's account and region")
