"""The plans of an address provider that has a backend."""

from tenure.controllers.capi.ipam import IPAddressClaim
from tests.support.planning import actions, plan_for, reasons


def plan_claims(bench, proxy, **question):
    writes = bench.faults.writes
    plan = plan_for(proxy, bench.kube.namespace, bench.backend.target, time_scale=0.1, **question)
    assert bench.faults.writes == writes
    return plan


def plan_a_new_claim_and_a_deletion(bench, proxy):
    """The same story for each provider."""
    cidr, _ = bench.serve()
    kept = bench.allocate("kept")
    bench.allocate("old")
    bench.stop()
    settled = plan_claims(bench, proxy)
    assert (settled.changes, settled.unknown, settled.is_safe) == ([], [], True)
    assert settled.unchanged == 3

    old = bench.object(IPAddressClaim, "old")
    new = {key: old[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "new"}}
    plan = plan_claims(bench, proxy, apply=[new], delete=[(IPAddressClaim, "old")])
    assert not plan.is_safe and not any(remark.error for remark in plan.unknown)
    assert "AfterCreate" in reasons(plan)
    [released] = [c for c in plan.changes if c.action == "delete" and c.slot]
    assert f'"id":"{released.id}"' in old["metadata"]["annotations"]["tenure.dev/ledger"]
    assert sorted(actions(plan)) == ["create address", f"delete address {released.id}", "delete old"]

    bench.kube.create(new)
    bench.start()
    address = bench.served("new")["address"]
    bench.release("old")
    bench.holds(cidr, kept, address)
