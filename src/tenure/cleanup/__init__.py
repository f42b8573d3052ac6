"""The two commands with which a person removes things: `tenure abandon` and `tenure sweep`.

`abandon` removes a finalizer by force, after recording what that leaves at the provider. `sweep` finds and
deletes resources that no object has any more. It reads the cluster's ledgers with `records`, and `verdicts`
decides whether a resource has leaked; read that before you change what is deleted. `handles` is what drivers
are given in a sweep.
"""
