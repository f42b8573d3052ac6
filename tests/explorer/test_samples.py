"""What is made of a project's samples before and after their first run."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import TenureError
from tenure.explorer.judging.readiness import SettledLike
from tenure.explorer.kubernetes.samples import confined, definitions_in, in_order, samples_in

CONFIG = Path(__file__).parent / "config"
TEXT = "apiVersion: a.io/v1\nkind: Disk\nmetadata: {name: d}\n"


def sample(kind, name, **spec):
    return {"apiVersion": "a.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


@given(st.lists(st.sets(st.integers(0, 6)), max_size=7), st.randoms())
def test_a_sample_comes_after_those_that_it_names(mentions, dice):
    samples = [sample("Disk", f"d{i}", uses=[f"d{j}" for j in m if j < i]) for i, m in enumerate(mentions)]
    ordered = in_order(dice.sample(samples, len(samples)))
    names = [obj["metadata"]["name"] for obj in ordered]
    assert sorted(names) == [obj["metadata"]["name"] for obj in samples]
    assert all(set(obj["spec"]["uses"]) <= set(names[:i]) for i, obj in enumerate(ordered))


def test_samples_that_name_each_other_keep_their_order():
    samples = [sample("Disk", "a", peer="b"), sample("Disk", "b", peer="a")]
    assert in_order(samples) == samples


def test_cluster_scoped_sample_is_renamed_where_it_is_meant_and_nowhere_else():
    spec = {"pool": {"kind": "Global", "name": "x"}, "other": {"kind": "Local", "name": "x"}, "note": "x"}
    spec["secretRef"] = {"name": "s", "namespace": "default"}
    pool, local, claim = confined(
        [sample("Global", "x"), sample("Local", "x"), sample("C", "c", **spec)], {"Global"}
    )
    assert [pool["metadata"]["name"], local["metadata"]["name"]] == ["x-$namespace", "x"]
    assert claim["spec"] == spec | {
        "pool": {"kind": "Global", "name": "x-$namespace"},
        "secretRef": {"name": "s", "namespace": "$namespace"},
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        f"---\n---\n{TEXT}---\n{TEXT}---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: n1}}\n",
        "kind: List\nitems:\n- " + TEXT.replace("\n", "\n  "),
    ],
)
def test_samples_are_read_however_they_were_saved(tmp_path, text):
    (tmp_path / "a.yaml").write_bytes(text.encode())
    assert samples_in([tmp_path]) == [{"apiVersion": "a.io/v1", "kind": "Disk", "metadata": {"name": "d"}}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TEXT}---\n{TEXT}spec: {{}}\n", "two samples are both Disk d"),
        (
            "apiVersion: a.io/v1\nkind: Disk\nmetadata: {generateName: d-}",
            "needs an apiVersion, a kind and a",
        ),
        ("apiVersion: v1\nkind: Namespace\nmetadata: {name: n1}", "nothing to apply"),
    ],
)
def test_samples_that_cannot_be_applied_are_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(TenureError, match=message):
        samples_in([tmp_path])


def test_webhook_configurations_are_found_beside_the_crds_unless_they_are_unwanted():
    kinds = [
        [obj["kind"][:3] for obj in definitions_in([CONFIG / "crd/bases"], webhooks=w)] for w in (True, False)
    ]
    assert kinds == [["Cus", "Cus", "Mut", "Val"], ["Cus", "Cus"]]


@pytest.mark.parametrize(
    ("status", "marks"),
    [
        (
            {"conditions": [{"type": "ACK.ResourceSynced", "status": "True"}], "location": "x"},
            ["ACK.ResourceSynced"],
        ),
        (
            {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]},
            ["conditions"],
        ),
        ({"conditions": [{"type": "NotReady", "status": "True"}], "phase": "Bound"}, ["status.phase"]),
        ({"id": "x"}, ["id"]),
        (None, []),
    ],
)
def test_settled_means_ready_where_an_object_says_so_and_else_its_status_fields(status, marks):
    settled = SettledLike({"metadata": {"generation": 2}, "status": status})
    assert settled.signs + settled.fields == marks
