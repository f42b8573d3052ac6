"""The Machine of Cluster API."""

from __future__ import annotations

from tenure import Resource, resource


@resource("cluster.x-k8s.io/v1beta2", foreign=True, short_names=["ma"], categories=["cluster-api"])
class Machine(Resource):
    """A node of a Cluster."""
