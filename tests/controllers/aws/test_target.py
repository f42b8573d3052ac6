"""The target as its operator meets it: flags, scope, metrics and commands."""

import json
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tenure import Meta, Outcome, TenureError
from tenure.controllers.aws.ack.conditions import report
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.services.ec2.generated import VPCStatus
from tenure.controllers.aws.services.ec2.vpc import VPC
from tenure.controllers.aws.target import build
from tenure.testing import eventually
from tests.support.ack import BLOCK
from tests.support.command import tenure

EXAMPLES = str(Path(__file__).parents[3] / "examples/aws")
WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["aiobotocore", "botocore", "jq", "moto"]))
from tenure.cli.app import main
main()
"""


def test_without_the_extra_only_running_fails_and_says_what_to_install():
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_THE_EXTRA, *arguments], capture_output=True, text=True
        )

    assert len(json.loads(run("crds", "aws", "-o", "json").stdout)["items"]) == 10
    assert "12 objects: 0 errors, 0 warnings" in run("validate", "-f", EXAMPLES).stdout
    refused = run("run", "aws")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "pip install 'tenure[aws]'" in refused.stderr


def test_run_takes_acks_flags_and_serves_acks_metrics(ack, aws, tenure_run):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = ["--metrics-addr", address, "--enable-carm=false", "--enable-leader-election=false"]
    flags += ["--resource-tags", "who=%K8S_RESOURCE_KIND%/%K8S_RESOURCE_NAME%,by=%MANAGED_BY%"]
    aws.fail("CreateVpc", "VpcLimitExceeded", times=1)
    tenure_run("aws", *aws.flags, *flags, env=aws.environment | {"TENURE_DELETION_POLICY": "retain"})
    vpc = ack.make("VPC", BLOCK).synced()
    id = vpc.id
    vpc.delete().goes()
    assert aws.inventory()[id] == {"who": "VPC/it", "services.k8s.aws/tenure-marker": aws.marked()[id]}
    metrics = urllib.request.urlopen(f"http://{address}/metrics").read().decode()
    assert 'ack_outbound_api_requests_total{op_id="CreateVpc",op_type="CREATE",service="ec2"} 2.0' in metrics
    assert (
        'ack_outbound_api_requests_error_total{op_id="CreateVpc",service="ec2",status_code="400"} 1.0'
        in metrics
    )


def test_run_stops_without_a_region_or_an_identity(aws, monkeypatch):
    for name, value in aws.environment.items():
        monkeypatch.setenv(name, value)
    assert "pass --aws-region" in tenure("run", "aws", *aws.flags[1:]).stderr
    aws.fail("GetCallerIdentity", "InvalidClientTokenId", 403)
    result = tenure("run", "aws", *aws.flags)
    assert result.returncode == 1
    assert "cannot tell which AWS account this is: GetCallerIdentity: InvalidClientTokenId" in result.stderr


def test_dev_settles_the_examples_on_moto_whatever_the_users_profile(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "missing")
    result = tenure("dev", "-f", EXAMPLES, "-o", "json", "--timeout", "200")
    assert "Started moto at http://127.0.0.1:" in result.stderr
    shown = json.loads(result.stdout)
    assert (shown["settled"], len(shown["objects"])) == (True, 12)


def test_objects_outside_the_watched_kinds_and_labels_are_untouched(ack, aws, namespace):
    ignored = [ack.make("VPC", BLOCK, labels={"team": "a"}), ack.make("ElasticIPAddress", name="unlabelled")]
    ack.start(
        reconcile_resources=("elasticipaddress",),
        watch_selectors="team in (a,b)",
        watch_namespace=(namespace, "x"),
    )
    served = ack.make("ElasticIPAddress", labels={"team": "a"}).synced()
    ack.idle()
    assert ([served.id], [thing.status for thing in ignored]) == (list(aws.inventory()), [{}, {}])


def test_a_condition_keeps_its_time_while_its_status_stands_and_a_lost_status_comes_back(ack, aws):
    ack.start()
    vpc = ack.make("VPC", BLOCK).synced()
    id, long_ago = vpc.id, "2020-01-01T00:00:00Z"
    vpc.set_status(
        {"vpcID": None, "conditions": [vpc.conditions["Ready"] | {"lastTransitionTime": long_ago}]}
    )
    eventually(lambda: vpc.id == id)
    assert vpc.synced().conditions["Ready"]["lastTransitionTime"] == long_ago


def test_a_field_of_a_newer_crd_is_reported():
    outcome = Outcome(
        object=VPC(metadata=Meta()),
        state="ready",
        reason="Ready",
        message="",
        error=None,
        status=VPCStatus(),
        stored=VPCStatus(),
        unsupported=("spec.novelty",),
    )
    (advisory,) = (each for each in report(outcome).conditions if each.type == "ACK.Advisory")
    assert "spec.novelty" in advisory.message


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"aws_endpoint_url": "http://127.0.0.1:1"}, "needs --allow-unsafe-aws-endpoint-urls"),
        ({"aws_identity_endpoint_url": "sts"}, "not an http or https URL"),
        ({"deletion_policy": "orphan"}, "delete, retain or protect"),
        ({"http_client_timeout": "60"}, "not a duration"),
        ({"resource_tags": ("team",)}, "not KEY=VALUE"),
        ({"resource_tags": ("tenure.dev/marker=x",)}, "proves ownership"),
        ({"feature_gates": ("Magic=true",)}, "ResourceAdoption"),
        ({"feature_gates": ("IAMRoleSelector=true",)}, "needs --enable-carm=false"),
        ({"reconcile_resource_resync_seconds": ("VPC=soon",)}, "not a whole number"),
        ({"reconcile_resource_max_concurrent_syncs": ("Queue=1",)}, "names 'queue'"),
        ({"watch_selectors": "a in b"}, "not part of a label selector"),
    ],
)
def test_a_wrong_flag_is_named(options, complaint):
    with pytest.raises((ValueError, TenureError), match=complaint):
        build(Options(**options))


def test_the_flag_of_a_kind_beats_the_default():
    options = Options(
        reconcile_default_resync_seconds=60,
        reconcile_resource_resync_seconds=("bucket=5",),
        http_client_timeout="1m500ms",
    )
    assert (options.resync("Bucket"), options.resync("VPC"), Options().resync("VPC")) == (5, 60, 36_000)
    assert options.timeout == 60.5
