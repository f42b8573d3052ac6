"""A manager as a process of its own: its ports, webhooks, Lease and deaths."""

import dataclasses
import sys
from pathlib import Path

import pytest

from tenure import TenureError, explorer
from tenure.explorer import Apply, Command, Scenario, Wait
from tenure.explorer.kubernetes.samples import Samples, definitions_in, samples_in
from tenure.local.services import free_port
from tenure.testing.kube import Kube

HERE = Path(__file__).parent
API = "numbers.example.com/v1"
BOOK = {"apiVersion": API, "kind": "Book", "metadata": {"name": "$namespace"}, "spec": {"first": 1}}

IN_OTHER_STAGES = [f"{kind}@{stage}" for kind in ("reply-lost", "watch-delay") for stage in (1, 3)]


def manager(*flags):
    return Command(sys.executable, "-S", HERE / "manager.py", *flags)


def scenario(*flags, slips="a", **options):
    slip = {"apiVersion": API, "kind": "Slip", "spec": {"book": "$namespace"}}
    steps = [Apply(slip | {"metadata": {"name": name}}) for name in slips]
    steps = [
        Apply(BOOK),
        *steps,
        *(Wait("Slip", name, lambda slip: slip["status"]["ready"]) for name in slips),
    ]
    options = {"crds": [HERE / "config/crd/bases"], "patience": 2, "longest_requeue": 0} | options
    return Scenario(subject=manager(*flags), steps=steps, **options)


def test_samples_alone_are_explored_through_the_managers_own_webhooks(explore):
    def has_the_default_number(state):
        if slip := state.objects.get(("Slip", "a")):
            numbers.add(slip.get("status", {}).get("number"))

    numbers = set()
    samples = Samples(
        subject=manager("--webhook-port", "$port", "--probe-port=$port"),
        steps=(),
        crds=definitions_in([HERE / "config/crd"], webhooks=True),
        samples=samples_in([HERE / "config/samples"]),
        invariants=[has_the_default_number],
        patience=3,
        longest_requeue=0,
    )
    report = explore(samples, faults=["crash-after", "deleted-first", "restore"], sample=3)
    assert (report.plans, report.not_fired, report.notes, numbers) == (3, [], [], {100})
    # Alone, a restore has to convert while no manager runs.
    assert explore(samples, replay="restore@1:all").plans == 1


def test_fixed_port_makes_plans_run_one_at_a_time_and_is_no_violation(explore):
    report = explore(scenario(f"--probe-port={free_port()}"), faults=["crash-before"], jobs=3)
    assert (report.plans, report.not_fired) == (3, [])
    [note] = report.notes
    assert "one at a time" in note and "Address already in use" in note


def test_each_plan_has_its_own_lease_and_none_changes_a_crd_under_the_others(explore, control_plane):
    flags = "--lease-namespace=numbers-system", "--annotate-crd=x", "--probe-port=$port"
    report = explore(scenario(*flags), faults=["crash-after"])
    assert (report.plans, report.not_fired, report.notes) == (3, [], [])
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/slips.numbers.example.com"
    assert Kube(control_plane).request("GET", path)["metadata"]["annotations"]["starts"] == "x"


def test_death_is_shown_with_its_last_words_and_is_never_a_violation(control_plane):
    options = {"replay": "error-500@1:PATCH.slips.a.status", "control_plane": control_plane}
    report = explorer.explore(scenario("--die-on-error=once", patience=4), **options)
    assert (report.plans, report.violations) == (1, [])
    assert "recovered once restarted" in report.notes[0] and "panic: PATCH" in report.notes[0]
    with pytest.raises(TenureError, match=r"(?s)ended by itself.*panic: PATCH.*violations: 0"):
        explorer.explore(scenario("--die-on-error=for-ever"), **options)


def test_one_number_given_twice_is_found_by_a_default_pair_and_without_an_invariant(control_plane):
    base = scenario(slips="ab", lag=1, patience=3)
    book, a, b, *ready = base.steps
    # The Book comes once both Slips wait for it, so that the manager numbers them in one go.
    held = [Wait("Slip", name, lambda slip: slip["metadata"]["finalizers"]) for name in "ab"]
    staged = dataclasses.replace(base, steps=[a, b, *held, book, *ready], without=IN_OTHER_STAGES)
    report = explorer.explore(
        staged, faults=["reply-lost", "watch-delay"], jobs=6, control_plane=control_plane
    )
    found = {(v.invariant, v.detail.partition(";")[0]) for v in report.violations}
    assert found == {("collision", "Slip a and b have the same status.number, 1")}
    plans = {plan for v in report.violations for plan in (v.plan, *v.also)}
    assert "reply-lost@2:PATCH.slips.a.status+watch-delay@2:slips" in plans
