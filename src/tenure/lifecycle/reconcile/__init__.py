"""One reconcile of one object, living or deleting.

Start with `flow.py`. It opens the ledger (`opening.py`), and then runs either the author's function
(`context.py`, `children/`) or teardown (`teardown.py`, with `intent.py` and `rehearsal.py`).
`succession.py` passes what an object holds to one with another name.
"""
