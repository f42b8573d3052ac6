"""`tenure plan`: the real reconciles, with their effects recorded instead of sent. Start at `planner.py`.

`overlay` stands in for writes to the API server, and `providers` for writes to drivers. Both record in the
`journal`, which `reports` prints.
"""
