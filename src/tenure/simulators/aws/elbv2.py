"""What moto's ELBv2 lacks: creates that succeed on what exists, protection, and the forms of its replies."""

from __future__ import annotations

from moto.ec2.models import ec2_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, tags_in, used_of

_LISTS = {"Listeners": "ListenerArn", "Rules": "RuleArn"}


class Elb(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found = {}
        for elb in used_of("elbv2", account, region):
            listeners = [
                each for balancer in elb.load_balancers.values() for each in balancer.listeners.values()
            ]
            rules = [rule.arn for each in listeners for rule in each._non_default_rules.values()]
            for arn in (*elb.load_balancers, *elb.target_groups, *(each.arn for each in listeners), *rules):
                found[arn] = dict(elb.tagging_service.get_tag_dict_for_resource(arn))
        return found

    def create_load_balancer(self, x: Exchange) -> Data:
        if x.given.get("Type", "application") == "application" and not x.given.get("SecurityGroups"):
            x.given["SecurityGroups"] = _default_groups(x)
        return _once(x, "DescribeLoadBalancers", "LoadBalancers", "LoadBalancerName")

    def create_target_group(self, x: Exchange) -> Data:
        if x.given.get("Protocol") == "GENEVE" and x.given.get("Tags"):
            raise Refusal("ValidationError", "You cannot specify tags on creation of a GENEVE target group")
        return _once(x, "DescribeTargetGroups", "TargetGroups", "TargetGroupName")

    def create_listener(self, x: Exchange) -> Data:
        for each in x.every("DescribeListeners", **x.pick("LoadBalancerArn")):
            if each.get("Port") == x.given.get("Port"):
                return {"Listeners": [each]}
        return x.forward()

    def modify_listener(self, x: Exchange) -> Data:
        """moto fails without the actions."""
        [listener] = x.every("DescribeListeners", ListenerArns=[x.given["ListenerArn"]])
        return x.forward(DefaultActions=x.given.get("DefaultActions") or listener["DefaultActions"])

    def delete_load_balancer(self, x: Exchange) -> None:
        attributes = tags_in(x.moto("DescribeLoadBalancerAttributes", **x.given)["Attributes"])
        if attributes.get("deletion_protection.enabled") == "true":
            raise Refusal("OperationNotPermitted", "The load balancer cannot be deleted, as it is protected")
        x.forward()

    def describe_listeners(self, x: Exchange) -> Data:
        return {"Listeners": _shown(x, "Listeners", "DefaultActions", "ListenerNotFound")}

    def describe_rules(self, x: Exchange) -> Data:
        return {"Rules": _shown(x, "Rules", "Actions", "RuleNotFound")}


def _default_groups(x: Exchange) -> list[str]:
    """The default security group of the subnets' VPC."""
    ids = {*x.given.get("Subnets", ()), *(each["SubnetId"] for each in x.given.get("SubnetMappings", ()))}
    ec2 = ec2_backends[x.call.account][x.call.region]
    vpcs = {subnet.vpc_id for subnet in ec2.describe_subnets() if subnet.id in ids}
    return [
        group.id
        for group in ec2.describe_security_groups()
        if group.name == "default" and group.vpc_id in vpcs
    ]


def _once(x: Exchange, describe: str, key: str, name: str) -> Data:
    """A create with the name of one that exists returns that one, and sets no tags."""
    same = [each for each in x.every(describe) if each[name] == x.given["Name"]]
    return {key: same} if same else x.forward()


def _shown(x: Exchange, key: str, actions: str, not_found: str) -> list[Data]:
    listed: list[Data] = x.every(x.call.operation, **x.given)
    if set(x.given.get(f"{_LISTS[key]}s", ())) - {each[_LISTS[key]] for each in listed}:
        raise Refusal(not_found, "One or more were not found")
    for action in (action for each in listed for action in each.get(actions, ())):
        action.get("AuthenticateOidcConfig", {}).pop("ClientSecret", None)
        if arn := action.get("TargetGroupArn"):
            action.setdefault("ForwardConfig", {"TargetGroups": [{"TargetGroupArn": arn, "Weight": 1}]})
    return listed
