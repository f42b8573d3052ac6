"""What the controllers of clusters, machines, servers and pools share.

`owner` finds an object's Cluster, `lookups` reads from the cloud, and `conditions` shows each step of a
reconcile. `upstream` decides what is left to upstream's manager.
"""
