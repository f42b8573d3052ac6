import base64

import jq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Failure
from tenure.controllers.aws.ack.queries import _follow, first_result
from tenure.testing import eventually
from tests.support.ack import BLOCK


def export(ack, name, path, source="VPC", group="ec2.services.k8s.aws", **to):
    origin = {"resource": {"group": group, "kind": source, "name": "it"}, "path": path}
    return ack.make(
        "FieldExport", {"from": origin, "to": {"kind": "configmap", "name": "out", **to}}, name=name
    )


def test_an_export_waits_for_both_ends_follows_its_source_and_leaves_its_key(ack, kube, namespace):
    ack.start(time_scale=1)
    plain = export(ack, "id", ".status.vpcID")
    export(ack, "names", ".spec.enableDNSHostnames", key="names")
    export(ack, "count", ".spec.cidrBlocks | length", kind="secret", key="count")
    plain.shows("Recoverable", "VPC it does not exist")
    vpc = ack.make("VPC", BLOCK | {"enableDNSHostnames": False}).synced()
    plain.shows("Recoverable", "out does not exist")
    for kind in ("ConfigMap", "Secret"):
        kube.create(
            {"apiVersion": "v1", "kind": kind, "metadata": {"name": "out"}, "data": {"other": "a2VwdA=="}}
        )

    expected = {"other": "a2VwdA==", f"{namespace}.id": vpc.id, "names": "false"}
    eventually(lambda: kube.get("ConfigMap", "out")["data"] == expected and not plain.conditions)
    eventually(lambda: base64.b64decode(kube.get("Secret", "out")["data"].get("count", "")) == b"1")
    vpc.edit(enableDNSHostnames=True)
    eventually(lambda: kube.get("ConfigMap", "out")["data"]["names"] == "true")
    assert plain.finalizers == ["finalizers.services.k8s.aws/FieldExport"]
    plain.delete().goes()
    assert kube.get("ConfigMap", "out")["data"] == expected | {"names": "true"}


def test_an_export_that_cannot_work_says_why_and_another_groups_is_left_alone(ack, kube):
    foreign = export(ack, "foreign", ".status.arn", "Queue", "sqs.services.k8s.aws")
    ack.start(enable_cross_namespace=False)
    ack.make("VPC", BLOCK)
    export(ack, "list", ".spec.cidrBlocks").shows("Recoverable", "path does not exist in this object")
    export(ack, "syntax", ".status.[").shows("Terminal", "syntax error")
    export(ack, "far", ".status.vpcID", namespace="default").shows("Terminal", "--enable-cross-namespace")
    export(ack, "kind", ".status.id", "Instance").shows("Terminal", "Instance is not a kind")
    assert (foreign.finalizers, foreign.status) == ([], {})


@pytest.mark.programs
async def test_an_expression_cannot_read_the_environment(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hidden")
    assert await first_result('env.AWS_SECRET_ACCESS_KEY // "nothing"', {}) == "nothing"


@pytest.mark.programs
async def test_an_expression_cannot_read_files(tmp_path):
    (tmp_path / "kept.json").write_text('"hidden"')
    expression = f'import "kept" as $kept {{search: "{tmp_path}"}}; $kept[0]'
    assert jq.first(expression, {}) == "hidden"
    with pytest.raises(Failure, match="syntax error"):
        await first_result(expression, {})


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [("last(repeat(1))", "too much time"), ('"x" * 2000000', "over 1 MiB"), (".a.b", "Cannot index")],
)
@pytest.mark.programs
async def test_an_expression_that_fails_or_never_ends_is_terminal(expression, complaint):
    with pytest.raises(Failure, match=complaint) as raised:
        await first_result(expression, {"a": 1})
    assert raised.value.permanent


documents = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9) | st.just("x"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
)


@given(documents, st.lists(st.sampled_from([".a", ".b", "[0]", "[1]"]), max_size=3))
def test_a_plain_path_gives_what_jq_gives(document, steps):
    path, document = ".a" + "".join(steps), {"a": document}
    try:
        expected = jq.first(path, document)
    except ValueError:
        with pytest.raises(TypeError):
            _follow(path, document)
    else:
        assert _follow(path, document) == expected


def test_config_maps_are_watched_by_their_metadata_and_only_the_target_is_fetched(ack, kube, proxy):
    for name in ("target", "unrelated"):
        kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "b"}})
    ack.start(kubeconfig=proxy.kubeconfig)
    address = ack.make("ElasticIPAddress").synced()
    source = {"group": "ec2.services.k8s.aws", "kind": "ElasticIPAddress", "name": "it"}
    to = {"kind": "configmap", "name": "target", "key": "id"}
    ack.make("FieldExport", {"from": {"resource": source, "path": ".status.allocationID"}, "to": to})
    eventually(lambda: kube.get("ConfigMap", "target")["data"] == {"a": "b", "id": address.id})
    reads = {r.path for r in proxy.requests if r.method == "GET" and "/configmaps/" in r.path}
    assert {path.rpartition("/")[2] for path in reads} == {"target"}
    informers = ack.running.manager._runners[0].services.cache.informers()
    [store] = [each.store for each in informers if each.kind.name == "ConfigMap"]
    assert (kube.namespace, "unrelated") not in store.objects
