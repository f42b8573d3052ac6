"""`--services`, as its user meets it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tenure import kind_of
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.catalog import KINDS, group_of, name_of
from tenure.controllers.aws.models.foreign import foreign_model
from tenure.controllers.aws.target import build, drivers_of
from tenure.kube.model.base import bare, fields_of
from tests.support.ack import ref
from tests.support.command import tenure

EXAMPLES = Path(__file__).parents[3] / "examples"
LOADED = """
import sys
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.target import build
build(Options(services=("rds",)))
services = [name for name in sys.modules if name.startswith("tenure.controllers.aws.services.")]
print(*sorted({name.split(".")[4] for name in services}))
"""


def served(*services):
    return {each.kind.name for each in build(Options(services=services))} - {"FieldExport"}


def test_without_the_flag_only_the_released_kinds_are_served():
    networks = {
        "VPC",
        "Subnet",
        "SecurityGroup",
        "InternetGateway",
        "RouteTable",
        "ElasticIPAddress",
        "NATGateway",
    }
    assert served() == {"Bucket", *networks}
    assert served("sqs", "role") == {"Queue", "Role"}
    assert [len(drivers_of([each])) for each in ("ec2", "elbv2.rule", "all")] == [20, 1, 54]
    with pytest.raises(ValueError, match=r"write elbv2\.Rule or eventbridge\.Rule"):
        Options(services=("Rule",))
    with pytest.raises(ValueError, match=r"takes all, s3, ec2, .* not 'lambda'"):
        Options(services=("sqs", "lambda"))


def test_each_driver_is_listed_under_its_own_group_and_kind():
    listed = [(group_of(service), kind) for service, kinds in KINDS.items() for kind in kinds]
    assert [(kind_of(each.model).group, kind_of(each.model).name) for each in drivers_of(["all"])] == listed


@pytest.mark.parametrize(
    "target", [each for each in vars(linked).values() if isinstance(each, linked.Target)], ids=str
)
def test_what_a_reference_stands_for_is_in_the_served_model_and_in_the_foreign_one(target):
    own = (
        drivers_of([name_of(target.service, target.kind)])
        if target.kind in KINDS.get(target.service, ())
        else []
    )
    for model in (foreign_model(target.service, target.kind), *(driver.model for driver in own)):
        for name in target.value.split("."):
            model = next(bare(each.type) for each in fields_of(model) if each.name == name)
        assert model is str


def test_a_service_that_is_not_selected_is_not_imported():
    loaded = subprocess.run([sys.executable, "-c", LOADED], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {*KINDS, "sdk"} == {"rds"}


def test_the_crds_and_the_rules_follow_from_the_flag():
    crds = json.loads(tenure("crds", "aws", "--services", "sqs", "-o", "json").stdout)["items"]
    assert [crd["spec"]["names"]["kind"] for crd in crds] == ["FieldExport", "IAMRoleSelector", "Queue"]
    text = tenure("manifests", "aws", "--services=sqs", "--image=tenure:latest").stdout
    assert "queues/status" in text and "--services=Queue" in text
    assert "ec2.services" not in text and "policies/status" not in text


def test_an_installation_names_its_kinds_so_that_a_newer_image_serves_no_more():
    text = tenure("manifests", "aws", "--services=s3,eventbridge", "--image=tenure:latest").stdout
    assert text.count("--services") == 1 and "--services=Bucket,EventBus,eventbridge.Rule" in text


@pytest.mark.conformance
@pytest.mark.parametrize(("name", "count"), [("services", 19), ("application", 31)])
def test_dev_and_validate_choose_the_services_from_the_manifests(name, count):
    example = str(EXAMPLES / f"aws-{name}.yaml")
    assert f"{count} objects: 0 errors, 0 warnings" in tenure("validate", "-f", example).stdout
    shown = json.loads(tenure("dev", "-f", example, "-o", "json", "--timeout", "200").stdout)
    assert (shown["settled"], len(shown["objects"])) == (True, count)


@pytest.mark.conformance
def test_a_reference_is_read_from_a_kind_that_another_controller_serves(ack, aws, ground):
    for n, id in enumerate(ground.subnets[:2]):
        synced = [{"type": "ACK.ResourceSynced", "status": "True"}]
        ack.make("Subnet", {}, name=f"s{n}").set_status({"subnetID": id, "conditions": synced})
    ack.start(services=("rds",))
    group = ack.make(
        "DBSubnetGroup", {"name": "data", "description": "data", "subnetRefs": [ref("s0"), ref("s1")]}
    )
    assert {each["subnetIdentifier"] for each in group.synced().status["subnets"]} == set(ground.subnets[:2])
    assert {call.service for call in aws.calls} == {"sts", "rds"}
