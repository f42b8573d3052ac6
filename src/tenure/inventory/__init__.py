"""What there is at the providers. Nothing here changes a cluster or a resource.

`resources.py` lists what the cluster's ledgers and tombstones record, for `tenure resources`.
`importing.py` asks the drivers, for `tenure import`. It leaves out what `holders.py` says is held, and
`manifests.py` turns the rest into objects.
"""
