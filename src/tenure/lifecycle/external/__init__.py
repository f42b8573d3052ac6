"""External resources: one pure function decides, and one loop acts.

`decisions.py` takes a slot's entry, what is asked of it and what the provider shows, and gives the next entry
and one effect. `loop.py` carries the effect out and asks again. `resources.py` is the way in, for
`ctx.external`, for teardown and for `inherit`. Every call to a driver goes through `calls.py`, and every
delete needs a warrant from `warrants.py`. `audit.py` records each write, and `drift.py` holds back those
that a person has ruled out.
"""
