"""CIDR blocks as AWS stores them."""

from __future__ import annotations

import ipaddress


def canonical(block: str) -> str:
    """The network address with its length. Text that is no block is left for AWS to refuse."""
    try:
        return str(ipaddress.ip_network(block, strict=False)) if "/" in block else block
    except ValueError:
        return block
