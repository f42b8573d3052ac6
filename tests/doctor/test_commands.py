"""`stuck` and `why` as commands: what they read, what they accept and what they print."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.cli.commands.stuck import seconds_of
from tenure.doctor.causes.graph import Cause, Edge, without_cycles
from tenure.doctor.reports import drawing
from tenure.doctor.reports.answers import Link, Object, Root, Why
from tenure.doctor.sources.kinds import Catalog
from tenure.doctor.sources.source import Item
from tenure.kube.model.resource import Meta
from tests.support.clinic import HOLD, invoke, manifest, owned_by, report_of, roots_of
from tests.support.staging import kubeconfig_with

NOW = "--older-than", "0s"


def test_stuck_groups_objects_by_root_and_heeds_their_age(clinic, kube, namespace):
    owner = kube.create(manifest("ConfigMap", "owner"))
    kube.create(manifest("ConfigMap", "child", [HOLD], meta=owned_by(owner)), manifest("ConfigMap", "alive"))
    kube.delete("ConfigMap", "owner", propagation="Foreground")
    clinic.terminating(manifest("Secret", "apart", ["example.com/other"]))
    clinic.finds("cm/owner", ("foreign-finalizer", HOLD))

    result = clinic.run("stuck", "-n", namespace, *NOW, "-o", "json")
    groups = {
        root["subject"]: sorted(o["name"] for o in root["objects"]) for root in report_of(result)["roots"]
    }
    assert (result.exit_code, groups) == (1, {HOLD: ["child", "owner"], "example.com/other": ["apart"]})
    assert namespace in str(clinic.json("stuck", *NOW))
    young = clinic.run("stuck", "-n", namespace)
    assert (young.exit_code, young.stdout) == (0, "0 objects terminating for 5m or more\n")


def test_kinds_resolve_as_in_kubectl(clinic, namespace):
    clinic.terminating(manifest("NetworkPolicy", "n", [HOLD], api="networking.k8s.io/v1", spec={}))
    for kind in (
        "netpol",
        "NETWORKPOLICY",
        "networkpolicies.networking",
        "NetworkPolicy.v1.networking.k8s.io",
    ):
        assert clinic.why(f"{kind}/n")["objects"][0]["kind"] == "NetworkPolicy"
    assert "did you mean configmap?" in str(clinic.run("why", "configmpa/n").exception)
    assert "there is no ConfigMap default/n" in str(clinic.run("why", "cm", "n").exception)
    assert "there is no namespace nowhere" in str(clinic.run("stuck", "-n", "nowhere").exception)
    living = clinic.run("why", f"namespace/{namespace}")
    assert (living.exit_code, living.stdout) == (0, f"Namespace {namespace} is not being deleted\n")


def test_only_reads_are_sent_and_secrets_are_asked_for_their_metadata(clinic, kube, namespace, monkeypatch):
    from tenure.kube.http.transport import HttpTransport

    sent, request = [], HttpTransport.request

    async def spy(self, method, path, **options):
        reply = await request(self, method, path, **options)
        sent.append((method, path, reply.body))
        return reply

    for number in range(30):
        clinic.terminating(manifest("Secret", f"s{number}", [HOLD], data={"key": "aHVudGVyMg=="}))
    monkeypatch.setattr(HttpTransport, "request", spy)
    assert clinic.json("stuck", "-n", namespace, *NOW)["count"] == 30
    assert roots_of(clinic.why("secret/s0")) == [("foreign-finalizer", HOLD)]
    assert {method for method, _, _ in sent} == {"GET"}
    assert [path for _, path, body in sent if b"aHVudGVyMg" in body] == []


def test_missing_rights_give_a_partial_answer_that_says_so(clinic, kube, namespace, control_plane, tmp_path):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}]
    clinic.kubeconfig = kubeconfig_with(kube, control_plane, rules, tmp_path / "reader")
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    clinic.terminating(manifest("Secret", "hidden", [HOLD]))
    report = clinic.json("stuck", "-n", namespace, *NOW)
    assert (report["count"], report["unread"]["secrets"]) == (1, "forbidden")
    assert "configmaps" not in report["unread"]
    assert "This answer is partial" in clinic.run("why", "cm/c", "-n", namespace).stdout
    assert str(clinic.run("why", "secret/hidden", "-n", namespace).exception).endswith("forbidden")


def test_kubectl_runs_it_as_a_plugin_and_its_dump_gives_the_same_roots(
    clinic, kube, namespace, control_plane, tmp_path
):
    def kubectl(*arguments):
        env = os.environ | {"KUBECONFIG": str(control_plane.kubeconfig), "HOME": str(tmp_path)}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        return subprocess.run([control_plane.kubectl, *arguments], env=env, capture_output=True, text=True)

    owner = kube.create(manifest("ConfigMap", "owner"))
    kube.create(manifest("ConfigMap", "child", [HOLD], meta=owned_by(owner)))
    kube.delete("ConfigMap", "owner", propagation="Foreground")
    live = clinic.finds("cm/owner", ("foreign-finalizer", HOLD))
    plugin = kubectl("tenure", "why", "cm/owner", "-n", namespace)
    assert plugin.returncode == 1
    assert f"└─ foregroundDeletion: ConfigMap {namespace}/child, terminating for" in plugin.stdout

    text = kubectl("get", "cm", "-n", namespace, "-o", "yaml", "--show-managed-fields").stdout
    (dump := tmp_path / "dump.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    saved = report_of(invoke("why", "cm/owner", "-f", dump, "-o", "json"))
    assert (saved["objects"], saved["waits"], saved["roots"]) == (
        live["objects"],
        live["waits"],
        live["roots"],
    )
    assert saved["unread"]["Lease.coordination.k8s.io"] == "the dump has none"
    assert report_of(invoke("stuck", "-f", dump, *NOW, "-o", "json"))["count"] == 2


def dumped(name, finalizer=HOLD, **meta):
    meta = {"namespace": "a", "uid": name, "deletionTimestamp": "2020-01-01T00:00:00Z", **meta}
    return manifest("ConfigMap", name, [finalizer], meta=meta)


def test_text_from_the_cluster_cannot_steer_the_terminal():
    dump = json.dumps(dumped("c", "evil\x1b[2J\x9b\u202e\nnext: rm"))
    for command in (["stuck"], ["why", "cm/c"]):
        shown = invoke(*command, "-f", "-", input=dump).stdout
        assert r"evil\x1b[2J\x9b\u202e\nnext: rm" in shown
        assert all(line.isprintable() for line in shown.split("\n"))


def test_a_chain_longer_than_the_stack_is_followed_to_its_end():
    chain = [dumped("0", "foregroundDeletion")]
    for number in range(1, 1500):
        chain.append(
            dumped(str(number), "foregroundDeletion" if number < 1499 else HOLD, **owned_by(chain[-1]))
        )
    dump = json.dumps({"kind": "List", "items": chain})
    assert f"ROOT 1 [foreign-finalizer] {HOLD}" in invoke("why", "cm/0", "-f", "-", input=dump).stdout


@pytest.mark.parametrize(
    ("meta", "fault"),
    [
        ({"deletionTimestamp": "yesterday"}, "deletionTimestamp"),
        ({"deletionTimestamp": "2020-01-01T00:00:00"}, "no time zone"),
        ({"finalizers": "x"}, "finalizers"),
        ({"name": None}, "no metadata.name"),
    ],
)
def test_a_damaged_dump_is_refused_with_the_place_and_the_cause(meta, fault):
    obj = dumped("c")
    obj["metadata"] |= meta
    error = str(invoke("stuck", "-f", "-", input=json.dumps(obj)).exception)
    assert error.startswith("<stdin>:1: ") and fault in error


@pytest.mark.parametrize(
    "arguments",
    [["why", "pod"], ["stuck", "--older-than", "5"], ["abandon"], ["why", "cm/c", "-f", "-", "--probe"]],
)
def test_wrong_usage_exits_with_2(arguments):
    assert invoke(*arguments).exit_code == 2


@given(st.integers(0, 999), st.integers(0, 999), st.integers(0, 999))
def test_times_add_up(hours, minutes, seconds):
    assert seconds_of(f"{hours}h{minutes}m{seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.text() | st.text(alphabet='"]|<>`%{}#;\n&'))
def test_no_text_becomes_mermaid_syntax(text):
    report = Why(
        objects=(Object(group="", kind="K", namespace="", name=text, terminating_since=None, says=()),),
        waits=(Link(waiter=0, via=text, evidence=(), root=0),),
        roots=(Root(cause="unknown", subject=text, summary=text, evidence=(), next_step=""),),
        unread={text: text},
    )
    bare = [re.sub(r'"(?:[A-Za-z0-9 ./,_-]|#\d+;)+"', "L", line) for line in drawing.mermaid(report)]
    assert bare == ["flowchart TD", "  o0[L]", "  r0([L])", "  o0 -->|L| r0", "  unread[L]"]


@given(st.lists(st.sets(st.integers(0, 5), max_size=3), min_size=6, max_size=6))
def test_every_object_has_a_root_and_a_cycle_is_named_exactly_where_one_is_reached(links):
    kind = Catalog().add("v1", "K", "ks", False, ())
    items = [Item(kind, Meta(name=str(number))) for number in range(6)]
    end = [Edge("", Cause("unknown", "end", ""))]
    edges = {item.ref: [Edge("", items[n]) for n in to] or end for item, to in zip(items, links, strict=True)}
    graph = without_cycles({item.ref: item for item in items}, edges)
    for number, item in enumerate(items):
        far = {number}
        for _ in items:
            far = {after for each in far for after in links[each]}
        assert graph.roots(item)
        assert any(root.code == "cycle" for root in graph.roots(item)) == bool(far)
