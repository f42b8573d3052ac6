import json

from tenure import Meta, Secret
from tests.support.command import tenure
from tests.support.objects import finalizers


def test_only_the_targets_guards_are_lifted_and_a_dry_run_lifts_none(kube, control_plane):
    others = ["example.com/hold", "in-use.tenure.dev/widgets", "in-use.tenure.dev/another"]
    guards = ["in-use.tenure.dev/widget", "in-use.tenure.dev/widget.0123abcd"]
    kube.apply(Secret(metadata=Meta(name="login", finalizers=(*guards, *others))))
    command = "unguard", "tests.support.widgets", "--kubeconfig", control_plane.kubeconfig

    assert (
        f"Secret {kube.namespace}/login"
        in json.loads(tenure(*command, "--dry-run", "-o", "json").stdout)["objects"]
    )
    assert finalizers(kube.get(Secret, "login")) == guards + others
    assert f"Secret {kube.namespace}/login" in tenure(*command).stdout
    assert finalizers(kube.get(Secret, "login")) == others
