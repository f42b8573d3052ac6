"""The children of the object in a reconcile.

Start with `existing.py`, which finds them. `making.py` and `applying.py` serve `ctx.owns`. `removing.py`
serves pruning and teardown. `protecting.py` guards the children that hold data, and `passed.py` is for
renames.
"""
