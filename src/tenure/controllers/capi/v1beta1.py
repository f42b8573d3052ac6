"""Version v1beta1 of Cluster API's kinds, which is all that release 1.10 and earlier serve."""

from __future__ import annotations

from typing import Any

from tenure import Version

Json = dict[str, Any]

SAME_FIELDS = Version("v1beta1", up=lambda obj: obj, down=lambda obj: obj)
"""For a kind in which the fields that Tenure reads did not change."""


def _cluster_up(cluster: Json) -> Json:
    status = cluster.get("status") or {}
    if "infrastructureReady" in status:
        status["initialization"] = {"infrastructureProvisioned": status.pop("infrastructureReady")}
    return cluster


def _cluster_down(cluster: Json) -> Json:
    status = cluster.get("status") or {}
    if "initialization" in status:
        status["infrastructureReady"] = status.pop("initialization").get("infrastructureProvisioned", False)
    return cluster


def _claim_up(claim: Json) -> Json:
    status = claim.get("status") or {}
    status.pop("v1beta2", None)
    # A claim's spec cannot change, so its conditions always describe its current generation.
    generation = (claim.get("metadata") or {}).get("generation")
    for condition in status.get("conditions") or ():
        condition.pop("severity", None)
        condition |= {"reason": condition.get("reason") or "Unknown", "message": condition.get("message", "")}
        condition |= {"observedGeneration": generation} if generation else {}
    return claim


def _claim_down(claim: Json) -> Json:
    for condition in (claim.get("status") or {}).get("conditions") or ():
        condition.pop("observedGeneration", None)
        if not condition.get("message"):
            condition.pop("message", None)
        if condition["status"] == "False":
            condition["severity"] = "Warning"
    return claim


CLUSTER = Version("v1beta1", up=_cluster_up, down=_cluster_down)
CLAIM = Version("v1beta1", up=_claim_up, down=_claim_down)
