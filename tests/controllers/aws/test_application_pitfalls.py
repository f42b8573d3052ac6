"""Where AWS departs from the usual pattern for the kinds around an application."""

import json
from urllib.parse import quote_plus

import pytest

from tenure.simulators.aws import rds_clusters
from tenure.testing import eventually
from tests.support.ack import adopting
from tests.support.aws_samples import IMAGE

CONSENT = {"deletion-policy": "delete"}


def test_a_profile_waits_for_its_instances_also_where_its_role_was_last_used(ack, aws, sample):
    ack.start(services=("InstanceProfile",))
    thing, regions = sample("InstanceProfile").synced(), ("us-west-2", "eu-west-1")
    aws.rewrite(
        "GetRole", "<RoleLastUsed ?/>|(?=</Role>)", "<RoleLastUsed><Region>eu-west-1</Region></RoleLastUsed>"
    )
    aws.ec2.run_instances(ImageId=IMAGE, MinCount=1, MaxCount=1)
    ids = [
        aws.client("ec2", region).run_instances(
            ImageId=IMAGE, MinCount=1, MaxCount=1, IamInstanceProfile={"Arn": thing.arn}
        )["Instances"][0]["InstanceId"]
        for region in regions
    ]
    ack.idle()
    before = aws.writes
    thing.delete()
    for region, id in zip(regions, ids, strict=True):
        thing.shows("Ready", f"{id} in {region}", "False")
    assert aws.writes == before
    for region, id in zip(regions, ids, strict=True):
        aws.client("ec2", region).terminate_instances(InstanceIds=[id])
    thing.goes()
    assert aws.client("iam").list_instance_profiles()["InstanceProfiles"] == []


def test_a_provider_waits_for_the_roles_that_trust_it_or_for_consent(ack, aws):
    ack.start(services=("OpenIDConnectProvider",))
    unused, used = (
        ack.make("OpenIDConnectProvider", {"url": f"https://example.com/{name}"}, name=name).synced()
        for name in ("a", "ab")
    )
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": used.arn},
        "Action": "sts:AssumeRoleWithWebIdentity",
    }
    aws.client("iam").create_role(
        RoleName="pods", AssumeRolePolicyDocument=json.dumps({"Statement": [statement]})
    )
    used.delete().shows("Ready", "trusted by the role pods", "False")
    unused.delete().goes()
    assert len(aws.sent("DeleteOpenIDConnectProvider")) == 1
    used.annotate(CONSENT).goes()
    assert aws.client("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"] == []


def test_an_adopted_record_keeps_the_spelling_of_the_fields_that_cannot_change(ack, aws, ground):
    zone = ground.zone.rpartition("/")[2]
    domain = aws.client("route53").get_hosted_zone(Id=zone)["HostedZone"]["Name"]
    ack.start(services=("RecordSet",))
    for label, name in {"a": "A", "b": f"b.{domain}"}.items():
        record = {
            "Name": f"{label}.{domain}",
            "Type": "A",
            "TTL": 60,
            "ResourceRecords": [{"Value": "192.0.2.1"}],
        }
        batch = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]}
        aws.client("route53").change_resource_record_sets(HostedZoneId=zone, ChangeBatch=batch)
        spec = {"hostedZoneID": zone, "name": name, "recordType": "A"}
        thing = ack.make("RecordSet", spec, adopting(**spec), name=label).synced()
        assert thing.spec == spec | {"ttl": 60, "resourceRecords": [{"value": "192.0.2.1"}]}
    assert aws.writes == []


@pytest.mark.parametrize("kind", ["User", "Group"])
def test_a_new_path_moves_a_user_or_a_group(ack, aws, sample, kind):
    ack.start(services=(kind,))
    thing = sample(kind).synced()
    id = thing.id
    thing.edit(path="/staff/")
    eventually(lambda: "/staff/" in thing.arn)
    assert thing.is_quiet() and thing.id == id


def test_what_iam_chooses_is_written_into_the_spec(ack, sample):
    ack.start(services=("InstanceProfile", "OpenIDConnectProvider"))
    profile, provider = sample("InstanceProfile"), sample("OpenIDConnectProvider", thumbprints=None)
    assert profile.is_quiet() and profile.spec["path"] == "/"
    assert provider.is_quiet() and len(provider.spec["thumbprints"]) == 1


def test_a_users_boundary_comes_with_the_create_and_goes_when_it_is_emptied(ack, aws, sample):
    def boundary():
        return aws.client("iam").get_user(UserName=thing.spec["name"])["User"].get("PermissionsBoundary")

    arn = "arn:aws:iam::aws:policy/ReadOnlyAccess"
    ack.start(services=("User",))
    thing = sample("User", permissionsBoundary=arn).synced()
    assert boundary() == {"PermissionsBoundaryArn": arn} and not aws.sent("PutUserPermissionsBoundary")
    thing.edit(permissionsBoundary="")
    eventually(lambda: not boundary())


def test_settings_that_aws_implies_or_moto_lacks_cause_no_further_write(ack, aws, sample, ground):
    ack.start(services=("HostedZone", "Topic", "LogGroup", "LoadBalancer"))
    vpc = {"vpcID": ground.vpc, "vpcRegion": "us-west-2"}
    filter = {"filterName": "all", "destinationARN": "arn:aws:lambda:us-west-2:123456789012:function:a"}
    zone, balancer = sample("HostedZone", vpc=vpc), sample("LoadBalancer")
    topic = sample("Topic", name="a.fifo", fifoTopic="true", fifoThroughputScope="MessageGroup")
    logs = sample("LogGroup", subscriptionFilters=[filter])
    things = [each.synced() for each in (zone, balancer, topic, logs)]
    assert all(each.is_quiet() for each in things)
    assert aws.client("route53").get_hosted_zone(Id=zone.id)["HostedZone"]["Config"]["PrivateZone"]
    assert len(aws.client("elbv2").describe_load_balancers()["LoadBalancers"][0]["SecurityGroups"]) == 1
    logs.edit(retentionDays=4000).shows("Terminal", "InvalidParameterException")


def test_a_health_checks_address_is_compared_by_meaning(ack, aws, sample):
    ack.start(services=("HealthCheck",))
    thing = sample(
        "HealthCheck", healthCheckConfig={"type": "TCP", "ipAddress": "2001:0DB8:0::1", "port": 80}
    )
    assert thing.is_quiet() and not aws.sent("UpdateHealthCheck")
    thing.edit(healthCheckConfig={"ipAddress": "2001:0DB8:0::2"})
    eventually(lambda: aws.sent("UpdateHealthCheck"))
    assert thing.is_quiet() and len(aws.sent("UpdateHealthCheck")) == 1


@pytest.mark.parametrize("failing", [[], ["AddTags"], ["AddTags", "DescribeTags"]])
def test_a_gateways_target_group_gets_its_marker_after_the_create(ack, aws, sample, failing):
    faults = [aws.fail(operation, "AccessDenied", 403) for operation in failing]
    ack.start(services=("TargetGroup",))
    thing = sample("TargetGroup", protocol="GENEVE", port=6081, healthCheckPath=None, targets=None)
    for fault in reversed(faults):
        eventually(lambda fault=fault: fault.struck >= 3)
        fault.lift()
    assert thing.synced().id in aws.marked() and len(aws.sent("CreateTargetGroup")) == 2
    id = thing.id
    thing.delete().goes()
    assert id not in aws.inventory()


def test_the_objects_for_a_zones_own_records_finish_deleting_and_leave_them(ack, aws, ground):
    def records():
        return aws.client("route53").list_resource_record_sets(HostedZoneId=ground.zone)["ResourceRecordSets"]

    before = records()
    ack.start(services=("RecordSet",))
    for type, name in [("NS", "example.org."), ("NS", ""), ("SOA", "Example.org."), ("SOA", "")]:
        spec = {"hostedZoneID": ground.zone, "recordType": type} | ({"name": name} if name else {})
        [record] = [each for each in before if each["Type"] == type]
        spec |= {
            "ttl": record["TTL"],
            "resourceRecords": [{"value": e["Value"]} for e in record["ResourceRecords"]],
        }
        ack.make("RecordSet", spec, adopting("adopt-or-create")).synced().delete().goes()
    assert (records(), aws.writes) == (before, [])


def test_inline_policies_that_were_written_for_acks_url_decoding_keep_their_meaning(ack, aws):
    def text(key):
        statement = {"Effect": "Deny", "Action": "s3:*", "Resource": f"arn:aws:s3:::files/{key}"}
        return json.dumps({"Version": "2012-10-17", "Statement": [statement]})

    iam = aws.client("iam")
    iam.create_user(UserName="a")
    iam.put_user_policy(UserName="a", PolicyName="escaped", PolicyDocument=text("a+b"))
    given = {"escaped": text("a%2Bb"), "whole": quote_plus(text("a+b c")), "plain": text("a+b%20c")}
    ack.start(services=("User",))
    assert ack.make("User", {"name": "a", "inlinePolicies": given}, adopting("adopt-or-create")).is_quiet()
    sent = {
        call.parameters["PolicyName"]: call.parameters["PolicyDocument"] for call in aws.sent("PutUserPolicy")
    }
    assert sent == {"whole": text("a+b c"), "plain": text("a+b%20c")}


def test_a_listener_waits_for_a_certificate_that_is_not_visible_yet(ack, aws, sample):
    ack.start(services=("Listener",))
    fault = aws.fail("CreateListener", "CertificateNotFound")
    thing = sample("Listener")
    thing.shows("Recoverable", "CertificateNotFound")
    fault.lift()
    thing.synced().edit(port=81)
    eventually(
        lambda: aws.client("elbv2").describe_listeners(ListenerArns=[thing.id])["Listeners"][0]["Port"] == 81
    )


def test_a_cluster_whose_database_name_is_not_shown_can_still_be_changed(ack, aws, sample):
    aws.rewrite("DescribeDBClusters", "<DatabaseName>shop</DatabaseName>", "")
    ack.start(services=("DBCluster",))
    thing = sample("DBCluster", databaseName="shop").synced()
    thing.edit(enableIAMDatabaseAuthentication=True, enableCloudwatchLogsExports=["postgresql"])
    eventually(lambda: aws.sent("ModifyDBCluster"))
    assert thing.is_quiet()


def test_protection_that_is_lifted_late_is_not_put_back(ack, aws, sample):
    ack.start(services=("DBCluster",))
    thing = sample("DBCluster", deletionProtection=True).synced()
    thing.delete().shows("Ready", "protect", "False")
    message = "Cannot delete protected Cluster, please disable deletion protection and try again."
    fault = aws.fail("DeleteDBCluster", "InvalidParameterCombination", message=message, times=1)
    thing.edit(deletionProtection=False).goes()
    assert fault.struck == 1
    assert [call.parameters["DeletionProtection"] for call in aws.sent("ModifyDBCluster")] == ["false"]


def test_a_clusters_group_sets_and_resets_parameters_that_rds_does_not_list_as_its_own(ack, aws, sample):
    def values():
        listed = aws.client("rds").get_paginator("describe_db_cluster_parameters")
        pages = listed.paginate(DBClusterParameterGroupName=thing.id)
        return {each["ParameterName"]: each["ParameterValue"] for each in pages.search("Parameters")}

    aws.simulator.records.page_size = 4
    overrides = {"time_zone": "Europe/Paris", "slow_query_log": "1", "long_query_time": "10"}
    ack.start(services=("DBClusterParameterGroup",))
    thing = sample("DBClusterParameterGroup", parameterOverrides=overrides).synced()
    assert overrides.items() <= values().items()
    thing.edit(parameterOverrides={"time_zone": None})
    eventually(lambda: values()["time_zone"] == "UTC")
    assert thing.is_quiet() and len(aws.sent("ResetDBClusterParameterGroup")) == 1


def test_parameters_that_depend_on_each_other_share_a_request(ack, aws, sample, monkeypatch):
    between = {f"f{n}": "1" for n in range(20)}
    for name in between:
        monkeypatch.setitem(rds_clusters._DEFAULTS, name, ("dynamic", "0"))
    pair = {"enforce_gtid_consistency": "ON", "gtid-mode": "ON"}
    ack.start(services=("DBParameterGroup",))
    thing = sample("DBParameterGroup", parameterOverrides=between | pair).synced()
    thing.edit(parameterOverrides=dict.fromkeys(between, "2") | dict.fromkeys(pair, "OFF"))
    eventually(lambda: len(aws.sent("ModifyDBParameterGroup")) == 4)
    assert thing.is_quiet()


def test_a_parameter_group_waits_for_the_cluster_that_has_it(ack, aws, sample):
    ack.start(services=("DBClusterParameterGroup", "DBCluster"))
    group = sample("DBClusterParameterGroup").synced()
    cluster = sample("DBCluster", dbClusterParameterGroupName=group.id).synced()
    group.delete().shows("Ready", "InvalidDBParameterGroupState", "False")
    cluster.delete().goes()
    group.goes()
