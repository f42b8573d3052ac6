"""RDS instances and subnet groups.

Start with `instance`, the driver of databases. `creation`, `modifications` and `snapshots` build its requests
to create, change and delete.
"""
