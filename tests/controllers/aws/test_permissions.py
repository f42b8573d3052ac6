"""The IAM policy in the manual. The `aws` fixture also checks every request of every test against it."""

import json
import re

from tests.support.aws_policy import FOLDER, action, operations, policies, service_model


def test_the_manual_has_the_policy_for_the_calls_in_the_source():
    shown = {path.name: json.loads(path.read_text()) for path in FOLDER.iterdir()}
    assert shown == policies(), "run python -m tests.support.aws_policy"


def test_each_policy_has_no_wildcard_action_and_fits_into_a_managed_policy():
    for policy in policies().values():
        assert not any("*" in name for statement in policy["Statement"] for name in statement["Action"])
        assert len(json.dumps(policy, separators=(",", ":"))) <= 6144


def test_each_s3_action_is_one_that_the_sdks_documentation_names_for_its_operation():
    model, checked = service_model("s3"), 0
    for name in operations()["s3"] & set(model.operation_names) - {"ListDirectoryBuckets"}:
        if named := re.findall(r"s3:[A-Z]\w+", model.operation_model(name).documentation):
            assert action("s3", name).lower() in map(str.lower, named), name  # IAM ignores case.
            checked += 1
    assert checked > 30
