"""RDS instances, clusters, subnet groups and parameter groups.

Start with `database`, the base of `instance` and `cluster`. `creation`, `modifications` and `snapshots` build
their requests to create, change and delete.
"""
