"""What the Cluster API controllers share: Cluster API's own kinds, and what it means to be paused.

This is no target. Start with `cluster`, which finds an object's Cluster and its pauses. `ipam` has the claims
and addresses.
"""
