"""Changing the allowed address pairs of existing ports. Pure functions.

A server's spec is fixed, so its machine states the pairs in an annotation. Other programs add pairs too, such
as the cloud controller manager for pod routes, so only those that were once asked for are ever removed.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from tenure import InvalidSpec, Resource, from_json, to_json
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.models.ports import AddressPair

PAIRS = "infrastructure.cluster.x-k8s.io/osmt-allowed-address-pairs"
"""A JSON list that has a list, or null, for each port."""

Pairs = list[tuple[AddressPair, ...]]


def stated_on(obj: Resource) -> Pairs | None:
    if PAIRS not in obj.metadata.annotations:
        return None
    try:
        lists = json.loads(obj.metadata.annotations[PAIRS]) or ()
        return [tuple(from_json(pair, AddressPair) for pair in each or ()) for each in lists]
    except (ValueError, TypeError) as error:
        raise InvalidSpec(f"annotation {PAIRS} cannot be read; remove it", permanent=False) from error


def as_text(lists: Pairs) -> str:
    return json.dumps([to_json(each) or None for each in lists], separators=(",", ":"))


def of_machine(first: Pairs, edited: Pairs, template: Pairs | None) -> Pairs:
    """The template's pairs, with those that were added to the machine since it got `first`."""
    wanted = list(edited)
    for i, (old, new, shared) in enumerate(zip(first, edited, template or (), strict=False)):
        if shared != old:
            wanted[i] = tuple(dict.fromkeys([*shared, *(pair for pair in new if pair not in old)]))
    return wanted


def changed(port: Record, old: Sequence[AddressPair], new: Sequence[AddressPair]) -> list[Record] | None:
    """The port's whole list after the change, or None if it has that already."""

    def spelt(pairs: Sequence[AddressPair]) -> set[tuple[str, str]]:
        return {
            (pair.ip_address.lower(), (pair.mac_address or port["mac_address"]).lower()) for pair in pairs
        }

    have = {
        (each["ip_address"].lower(), each["mac_address"]) for each in port.get("allowed_address_pairs") or ()
    }
    wanted = (have - spelt(old)) | spelt(new)
    return None if wanted == have else [{"ip_address": ip, "mac_address": mac} for ip, mac in sorted(wanted)]
