"""The manual's way from one version of a kind to the next, with its own code and `tenure manifests`."""

import json
from pathlib import Path

import pytest

from tenure import ConfigMap, TenureError
from tenure.explorer import Apply, Change, Controllers, Scenario, Upgrade, Wait
from tenure.kube.errors import ApiError
from tenure.local import ControlPlane
from tenure.planning import edits
from tenure.process.retired_versions import relabelled
from tenure.targets import load_targets
from tenure.testing import eventually
from tests.docs.test_manual import files_of
from tests.support.command import tenure
from tests.support.installed import Installed
from tests.support.objects import wait_until_gone

GROUP = "versions.example.com"
CRD = f"disks.{GROUP}"
OLD, NEW = f"{GROUP}/v1alpha1", f"{GROUP}/v1"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    first, second = files_of("docs/write/versions.md").values()
    third = second.replace(', older=[Version("v1alpha1", up=up, down=down)]', "")
    assert third != second
    folder = tmp_path_factory.mktemp("releases")
    for number, text in enumerate((first, second, third), 1):
        (folder / f"disks{number}.py").write_text(text)
    return [str(file) for file in sorted(folder.iterdir())]


def disk(api_version, name, megabytes, **metadata):
    spec = {"megabytes": megabytes} if api_version == OLD else {"size": {"megabytes": megabytes}}
    return {"apiVersion": api_version, "kind": "Disk", "metadata": {"name": name, **metadata}, "spec": spec}


def once_it_works(request):
    def check():
        try:
            return request()
        except ApiError as error:
            raise AssertionError(error) from None

    return eventually(check)


def test_a_version_is_added_planned_migrated_and_retired(control_plane, kube, releases, tmp_path):
    def size_becomes(name, size):
        return eventually(lambda: (c := kube.get(ConfigMap, name)) and c["data"]["size"] == size and c)

    def crd():
        return kube.get("CustomResourceDefinition", CRD)

    def plan(target, *manifests):
        (file := tmp_path / "edit.json").write_text("".join(map(json.dumps, manifests)))
        flags = ["--kubeconfig", control_plane.kubeconfig, "-n", kube.namespace, "-o", "json"]
        done = tenure("plan", target, *flags, *(["-f", file] if manifests else []))
        return done.returncode, json.loads(done.stdout)

    first, second, third = releases
    with Installed(control_plane, tmp_path, first, "--name=disks") as installed:
        replica = installed.start("--time-scale=0.05")
        kube.apply(disk(OLD, "a", 1, labels={"old": "label"}), disk(OLD, "idle", 2))
        child, _ = size_becomes("a", "1"), size_becomes("idle", "2")
        replica.stop()
        idle = kube.get("Disk", "idle")["metadata"]

        status, unedited = plan(second)
        assert (status, unedited["changes"], unedited["unknown"], unedited["unchanged"]) == (0, [], [], 2)
        _, edited = plan(second, disk(OLD, "a", 3), disk(NEW, "idle", 4))
        assert [change["fields"][0]["after"] for change in edited["changes"]] == ['"3"', '"4"']
        picky = tmp_path / "picky.py"
        picky.write_text(
            Path(second).read_text().replace('    if "megabytes" in', '    int("x")\n    if "megabytes" in')
        )
        status, refused = plan(picky)
        assert status == 1 and "/a cannot be converted to v1" in refused["unknown"][0]["message"]

        installed.apply(second, "--name=disks")
        assert crd()["status"]["storedVersions"] == ["v1alpha1", "v1"]
        with pytest.raises(ApiError, match="storedVersions"):
            installed.apply(third, "--name=disks")
        # It serves no object, so that only the migration can have written them.
        replica = installed.start("--time-scale=0.05", "--selector=nothing")
        eventually(lambda: crd()["status"]["storedVersions"] == ["v1"])
        migrated = kube.request("GET", f"/apis/{NEW}/namespaces/{kube.namespace}/disks/idle")["metadata"]
        assert migrated["resourceVersion"] != idle["resourceVersion"]
        assert migrated["generation"] == idle["generation"]
        replica.stop()
        replica = installed.start("--time-scale=0.05")
        once_it_works(lambda: kube.apply(disk(OLD, "a", 5, labels={"old": "label"})))
        size_becomes("a", "5")
        replica.stop()

        installed.apply(third, "--name=disks")
        assert crd()["spec"]["conversion"] == {"strategy": "None"}
        installed.start("--time-scale=0.05")
        stored = once_it_works(lambda: kube.apply(disk(NEW, "a", 6)))
        assert "labels" not in stored["metadata"]
        assert kube.request("GET", f"/apis/{NEW}/namespaces/{kube.namespace}/disks/idle")["spec"] == {
            "size": {"megabytes": 2}
        }
        now = size_becomes("a", "6")["metadata"]
        assert (now["uid"], now["ownerReferences"][0]["apiVersion"]) == (child["metadata"]["uid"], NEW)
        kube.request("DELETE", f"/apis/{NEW}/namespaces/{kube.namespace}/disks")
        wait_until_gone(kube, ConfigMap, "a", "idle")
        assert installed.denials() == []


def test_the_explorer_upgrades_and_rolls_back_with_manifests_of_both_versions(releases, explore):
    first, second, third = map(Controllers, releases)
    steps = [Apply(disk(OLD, "a", 1)), Apply(disk(NEW, "b", 2)), Wait("Disk", "a"), Wait("Disk", "b")]
    steps += [Change("Disk", "a", {"spec": {"megabytes": 3}}), Wait("Disk", "a")]
    report = explore(
        Scenario(subject=Upgrade(first, second), steps=steps), faults=["upgraded", "rolled-back"]
    )
    assert (report.plans, report.not_fired) == (4, [])
    with pytest.raises(TenureError, match="cannot read v1alpha1; add it to"):
        explore(Scenario(subject=Upgrade(first, third), steps=steps), sample=0)


def test_a_managers_entries_in_the_old_and_the_new_version_are_joined():
    def entry(manager, version, *fields):
        owned = {"f:spec": {f"f:{field}": {} for field in fields}}
        return {"manager": manager, "operation": "Update", "apiVersion": version, "fieldsV1": owned}

    entries = [entry("a", OLD, "x"), entry("a", NEW, "y"), entry("b", "g/v2", "z")]
    assert relabelled(entries, {NEW, "g/v2"}, NEW) == [entry("a", NEW, "x", "y"), entries[2]]


@pytest.mark.parametrize("how", ["server-side", "client-side"])
def test_a_plan_removes_a_field_that_a_manifest_set_under_its_old_name(releases, how):
    [kind] = [each.kind for each in load_targets([releases[1]])]
    stored = disk(NEW, "a", 1)
    stored["spec"]["other"] = "somebody else's"
    if how == "client-side":
        stored["metadata"]["annotations"] = {edits._LAST_APPLIED: json.dumps(disk(OLD, "a", 1))}
    else:
        entry = {"manager": "kubectl", "operation": "Apply", "fieldsV1": {"f:spec": {"f:megabytes": {}}}}
        stored["metadata"]["managedFields"] = [entry | {"apiVersion": OLD}]
    assert edits._without_applied(stored, kind)["spec"] == {"other": "somebody else's"}
