"""What there is at the providers. Nothing here changes a cluster or a resource.

`resources.py` lists what the cluster's ledgers and tombstones record, for `tenure resources`.
"""
