"""Kinds of fifteen AWS services, compatible with AWS Controllers for Kubernetes (ACK).

See docs/providers/aws.md.

`target` builds the controllers. `ack/` is their function, `drivers/` is what all kinds share, and `services/`
has the kinds.
"""

from tenure.controllers.aws.target import setup

__all__ = ["setup"]
