"""The commands with which a person ends things: `tenure abandon`, `tenure undelete` and `tenure sweep`.

`abandon` removes a finalizer by force, after recording what that leaves at the provider. `undelete` makes a
deleting object again, with its resources. `sweep` deletes what `leaks/` has found; read `leaks/verdicts.py`
before you change what is deleted.
"""
