import json

import pytest

from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.target import build
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.faults import Faults
from tests.support.ack import BLOCK, PREFIX

OTHER, THIRD = "222222222222", "333333333333"


def role(account):
    return f"arn:aws:iam::{account}:role/ack"


@pytest.fixture
def set_roles(kube, namespace, monkeypatch):
    monkeypatch.setenv("ACK_SYSTEM_NAMESPACE", namespace)

    def set_roles(roles, name="ack-role-account-map"):
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": roles})

    return set_roles


def test_the_region_comes_from_the_object_or_else_its_namespace(ack, aws):
    ack.annotate_namespace({PREFIX + "default-region": "eu-west-1"})
    ack.start()
    near = ack.make("ElasticIPAddress", name="near").synced()
    far = ack.make("ElasticIPAddress", None, {"region": "ap-south-1"}, name="far").synced()
    assert (list(aws.marked(region="eu-west-1")), list(aws.marked(region="ap-south-1"))) == (
        [near.id],
        [far.id],
    )
    assert far.status["ackResourceMetadata"] == {
        "ownerAccountID": "123456789012",
        "region": "ap-south-1",
        "partition": "aws",
    }


def test_a_changed_region_stops_the_object_and_its_deletion_until_it_is_changed_back(ack, aws):
    ack.start()
    address = ack.make("ElasticIPAddress").synced()
    ack.idle()
    calls = len(aws.calls)
    address.annotate({"region": "eu-west-1"}).shows("Terminal", "is in region us-west-2")
    address.delete().shows("Recoverable", "is in region us-west-2")
    assert len(aws.calls) == calls
    address.annotate({"region": None}).goes()
    assert aws.inventory() == {}


def test_a_refused_create_does_not_pin_the_region(ack, aws):
    ack.start()
    aws.fail("CreateVpc", "InvalidParameterValue", times=1)
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("Terminal")
    assert [vpc.annotate({"region": "eu-west-1"}).synced().id] == list(aws.marked(region="eu-west-1"))


def test_a_mapped_role_is_assumed_and_without_it_nothing_is_made_or_released(ack, aws, set_roles):
    ack.annotate_namespace({PREFIX + "owner-account-id": OTHER})
    ack.start()
    address = ack.make("ElasticIPAddress")
    assert address.shows("ResourceSynced", OTHER, "False")["message"] == "IAM Role is not available"
    assert aws.writes == []
    set_roles({OTHER: role(OTHER)})
    assert [address.synced().id] == list(aws.marked(account=OTHER))
    assert aws.inventory() == {}

    set_roles({OTHER: role(THIRD)})
    address.shows("Terminal", f"is in account {OTHER}")
    address.delete().shows("Recoverable", f"is in account {OTHER}")
    set_roles({})
    address.shows("ResourceSynced", "IAM Role is not available", "False")
    # The account in the status leads to the role, even without the annotation.
    ack.annotate_namespace({PREFIX + "owner-account-id": None})
    set_roles({OTHER: role(OTHER)})
    address.goes()
    assert aws.inventory(account=OTHER) == {}


def test_a_team_beats_the_account_and_a_service_key_beats_the_plain_one(ack, aws, set_roles):
    ack.annotate_namespace({PREFIX + "owner-account-id": "444444444444", PREFIX + "team-id": "blue"})
    set_roles({"blue": role(OTHER), "ec2.blue": role(THIRD)}, "ack-role-team-map")
    ack.start(feature_gates=("TeamLevelCARM=true", "ServiceLevelCARM=true"))
    address, bucket = ack.make("ElasticIPAddress"), ack.make("Bucket", {"name": "files"})
    assert [address.synced().id] == list(aws.marked(account=THIRD))
    assert [bucket.synced().id] == list(aws.marked(account=OTHER))


def test_a_role_that_cannot_be_assumed_leaves_no_finalizer(ack, aws, set_roles):
    ack.annotate_namespace({PREFIX + "owner-account-id": OTHER})
    set_roles({OTHER: role(OTHER)})
    aws.fail("AssumeRole", "AccessDenied", 403)
    ack.start()
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("Recoverable", "AssumeRole: AccessDenied")
    assert (vpc.finalizers, aws.writes) == ([], [])


def test_one_matching_selector_chooses_the_role_and_two_are_an_error(ack, aws, kube, namespace):
    def selector(name, account, **parts):
        spec = {"arn": role(account), "namespaceSelector": {"names": [namespace]}, **parts}
        metadata = {"name": f"{namespace}-{name}"}
        kube.create(
            {
                "apiVersion": "services.k8s.aws/v1alpha1",
                "kind": "IAMRoleSelector",
                "metadata": metadata,
                "spec": spec,
            }
        )

    selector("vpcs", OTHER, resourceTypeSelector=[{"group": "", "version": "", "kind": "VPC"}])
    selector("blue", THIRD, resourceLabelSelector={"matchLabels": {"team": "blue"}})
    ack.start(feature_gates=("IAMRoleSelector=true",), enable_carm=False)
    vpc, address = ack.make("VPC", BLOCK), ack.make("ElasticIPAddress")
    both = ack.make("VPC", BLOCK, name="both", labels={"team": "blue"})
    assert [vpc.synced().id] == list(aws.marked(account=OTHER))
    vpc.shows("IAMRoleSelected", f"{role(OTHER)}, by IAMRoleSelector {namespace}-vpcs")
    assert [address.synced().id] == list(aws.marked())
    both.shows("Recoverable", "several IAMRoleSelectors match")
    vpc.delete().goes()
    assert aws.inventory(account=OTHER) == {}


@pytest.fixture
def start_with_the_standard_chain(ack, aws, namespace, monkeypatch):
    def start():
        for name, value in aws.environment.items():
            monkeypatch.setenv(name, value)
        chosen = Options(
            aws_region="us-west-2", aws_endpoint_url=aws.url, allow_unsafe_aws_endpoint_urls=True
        )
        ack.running = Running(build(chosen), ack.kubeconfig, Settings(namespace=namespace))

    return start


def test_a_namespaces_endpoint_gets_a_client_of_its_own_and_stays_out_of_the_ledger(
    ack, aws, start_with_the_standard_chain
):
    start_with_the_standard_chain()
    address = ack.make("ElasticIPAddress").synced()
    with Faults().relay(aws.url) as port:
        ack.annotate_namespace({PREFIX + "endpoint-url": f"http://127.0.0.1:{port}"})
        eventually(lambda: aws.calls[-1].headers["Host"] == f"127.0.0.1:{port}")
        ack.idle()
        assert "127.0.0.1" not in json.dumps(address.annotations)
    ack.annotate_namespace({PREFIX + "endpoint-url": "file:///tmp"})
    address.shows("Terminal", "is not an http or https URL")


def test_the_simulator_is_never_left_for_a_namespaces_endpoint(ack, aws):
    elsewhere = Faults()
    with elsewhere.relay(aws.url) as port:
        ack.annotate_namespace({PREFIX + "endpoint-url": f"http://127.0.0.1:{port}"})
        ack.start()
        ack.make("ElasticIPAddress").synced()
    assert elsewhere.requests == []
