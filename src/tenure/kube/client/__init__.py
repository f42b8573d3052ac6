"""Typed requests to the API server.

Start with `api`, the client that `connect` makes. `discovery` finds the path of a kind, and `apply` installs
manifests and CRDs.
"""
